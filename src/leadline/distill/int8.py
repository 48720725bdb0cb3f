"""Runs a model's frozen layers in 8-bit integers, which an x86 core multiplies twice as fast.

A few huge activations would leave no precision for the rest, so inputs and weights are both
turned by a Hadamard matrix first. That spreads the outliers and leaves the product unchanged.
"""

import warnings
from typing import Any

import torch

BLOCK = 64
_TINY = 1e-20


def is_supported() -> bool:
    return bool(torch.backends.quantized.engine in ("x86", "fbgemm"))


def quantize_frozen_layers(model: Any) -> None:
    turn = torch.ones(1, 1)
    while len(turn) < BLOCK:
        turn = torch.kron(turn, torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5)
    for name, layer in list(model.named_modules()):
        if (
            isinstance(layer, torch.nn.Linear)
            and not layer.weight.requires_grad
            and layer is not model.get_output_embeddings()
            and not any(size % BLOCK for size in layer.weight.shape)
        ):
            model.set_submodule(name, _Int8Linear(layer, turn))


class _Multiplier:
    """Multiplies rows by the transpose of one fixed matrix."""

    def __init__(self, matrix: Any, turn: Any) -> None:
        self._turn = turn
        turned = self._turned(matrix)
        scales = turned.abs().amax(dim=1).clamp_min(_TINY) / 127
        zeros = torch.zeros(len(turned), dtype=torch.long)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            integers = torch.quantize_per_channel(turned, scales, zeros, 0, torch.qint8)
            self._packed = torch.ops.quantized.linear_prepack(integers, None)

    def _turned(self, rows: Any) -> Any:
        return (rows.reshape(-1, BLOCK) @ self._turn).view(rows.shape)

    def __call__(self, rows: Any) -> Any:
        turned = self._turned(rows)
        # The kernel has one scale for all rows, so each is brought to the same height first.
        heights = torch.maximum(turned.amax(-1, True), -turned.amin(-1, True)).clamp_min_(_TINY)
        product = torch.ops.quantized.linear_dynamic(turned.div_(heights), self._packed, True)
        return product.mul_(heights)


class _Product(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, rows: Any, ahead: _Multiplier, back: _Multiplier) -> Any:
        context.back = back
        return ahead(rows)

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, None, None]:
        return context.back(gradient), None, None


class _Int8Linear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, layer: Any, turn: Any) -> None:
        super().__init__()
        self._ahead = _Multiplier(layer.weight.detach(), turn)
        self._back = _Multiplier(layer.weight.detach().T, turn)
        self.bias = layer.bias

    def forward(self, rows: Any) -> Any:
        product = _Product.apply(rows, self._ahead, self._back)
        return product if self.bias is None else product + self.bias
