"""Converts a published BERT sentence encoder to one 8-bit ONNX file, without torch."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_RUNTIME = "com.microsoft"
"""The domain of onnxruntime's fused operators."""
_IR_VERSION = 8
# Seven bits, since eight overflow the 16-bit sums on processors without VNNI.
_WEIGHT_RANGE = 63
_VOCABULARY_RANGE = 127


def convert(weights: Path, config: Path, target: Path) -> None:
    """Write a model from `ids` and `lengths` to the last layer's `states`."""
    settings = json.loads(config.read_bytes())
    graph = _Graph(load_file(weights), settings["layer_norm_eps"])
    states = graph.embeddings()
    for layer in range(settings["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.layer.{layer}", settings["num_attention_heads"])
    onnx.save(graph.model(states), target)


class _Graph:
    def __init__(self, weights: Mapping[str, NDArray[np.float32]], epsilon: float) -> None:
        self._weights = weights
        self._epsilon = epsilon
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def embeddings(self) -> str:
        rows, scales = _quantize(
            self._weights["embeddings.word_embeddings.weight"], 1, _VOCABULARY_RANGE
        )
        rough = self._add("Gather", self._constant(rows), "ids")
        words = self._add(
            "Mul",
            self._add("Cast", rough, to=TensorProto.FLOAT),
            self._add("Gather", self._constant(scales), "ids"),
        )
        offsets = (
            self._weights["embeddings.position_embeddings.weight"]
            + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        width = self._add("Shape", "ids", start=1)
        places = self._add("Slice", self._constant(offsets), self._constant(np.array([0])), width)
        return self._add(
            "LayerNormalization",
            self._add("Add", words, places),
            *self._affine("embeddings.LayerNorm"),
            epsilon=self._epsilon,
        )

    def layer(self, states: str, name: str, heads: int) -> str:
        projections = [
            self._linear(states, f"{name}.attention.self.{part}")
            for part in ("query", "key", "value")
        ]
        attended = self._add(
            "MultiHeadAttention", *projections, "", "lengths", domain=_RUNTIME, num_heads=heads
        )
        states = self._residual(attended, states, f"{name}.attention.output")
        widened = self._linear(states, f"{name}.intermediate.dense")
        return self._residual(self._add("Gelu", widened, domain=_RUNTIME), states, f"{name}.output")

    def model(self, states: str) -> onnx.ModelProto:
        self._nodes.append(helper.make_node("Identity", [states], ["states"]))
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [
                helper.make_tensor_value_info("ids", TensorProto.INT64, ["texts", "tokens"]),
                helper.make_tensor_value_info("lengths", TensorProto.INT32, ["texts"]),
            ],
            [helper.make_tensor_value_info("states", TensorProto.FLOAT, None)],
            self._constants,
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=_IR_VERSION)

    def _residual(self, states: str, skipped: str, name: str) -> str:
        return self._add(
            "SkipLayerNormalization",
            self._linear(states, f"{name}.dense"),
            skipped,
            *self._affine(f"{name}.LayerNorm"),
            domain=_RUNTIME,
            epsilon=self._epsilon,
        )

    def _linear(self, states: str, name: str) -> str:
        matrix, scales = _quantize(self._weights[f"{name}.weight"].T, 0, _WEIGHT_RANGE)
        return self._add(
            "DynamicQuantizeMatMul",
            states,
            self._constant(matrix),
            self._constant(scales.ravel()),
            "",
            self._constant(self._weights[f"{name}.bias"]),
            domain=_RUNTIME,
        )

    def _affine(self, name: str) -> list[str]:
        return [self._constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias")]

    def _add(self, operator: str, *inputs: str, domain: str = "", **attributes: float) -> str:
        output = f"{operator}_{len(self._nodes)}"
        node = helper.make_node(operator, inputs, [output], domain=domain)
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        self._nodes.append(node)
        return output

    def _constant(self, values: NDArray[np.generic]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(values, name))
        return name


def _quantize(
    matrix: NDArray[np.float32], axis: int, limit: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    largest = np.abs(matrix).max(axis=axis, keepdims=True)
    scales = (np.maximum(largest, 1e-12) / limit).astype(np.float32)
    return np.rint(matrix / scales).astype(np.int8), scales
