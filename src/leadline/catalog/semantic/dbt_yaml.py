"""Turns dbt's YAML into the semantic manifest that dbt would make of it.

dbt has two spellings: `semantic_models` with measures, and since 1.12 `models` whose columns are
marked as entities and dimensions. Each entry of the result also gets its `place` in the files.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from leadline.catalog.semantic.definitions import AGGREGATES, ENTITY_KINDS, GRAINS, Spec
from leadline.catalog.semantic.yaml_entries import YamlEntry

_KINDS = ("simple", "ratio", "derived", "cumulative", "conversion")
_NAME = re.compile(r"[^\W\d]\w*")
_CALL = re.compile(r"(?:\{\{\s*)?(ref|source)\s*\((.*)\)(?:\s*\}\})?")
_VERSION = re.compile(r"""\b(?:v|version)\s*=\s*['"]?([\w.]+)['"]?""")
_DOC = re.compile(r"\{\{\s*doc\(.*?\)\s*\}\}")
_DESCRIBING = "name label description"
_CONVERSION = "entity calculation window constant_properties"
_AGGREGATION = "agg percentile percentile_type agg_time_dimension non_additive_dimension"
_FLAT_PARAMETERS = {
    "simple": f"expr {_AGGREGATION} join_to_timespine fill_nulls_with",
    "ratio": "numerator denominator",
    "derived": "expr input_metrics",
    "cumulative": "input_metric window grain_to_date period_agg",
    "conversion": f"base_metric conversion_metric {_CONVERSION}",
}


def manifest_of(documents: Iterable[YamlEntry]) -> Spec:
    read = list(documents)
    tables = [each for document in read for each in document.entries("models")]
    aliases = {
        each.text("name"): alias for each in tables if (alias := each.entry("config").get("alias"))
    }
    models = [
        _semantic_model(each, aliases)
        for document in read
        for each in _listed(document, "semantic_model")
    ]
    metrics = [_metric(each) for document in read for each in _listed(document, "metric")]
    for table in _enabled(tables):
        if table.get("semantic_model") and _options(table).get("enabled", True):
            models.append(model := _marked_model(table, aliases))
            metrics += [_metric(each, model["name"]) for each in _enabled(table.entries("metrics"))]
    spines = [_time_spine(table, aliases) for table in tables if table.get("time_spine")]
    return {
        "semantic_models": models,
        "metrics": metrics,
        "project_configuration": {"time_spines": spines},
    }


def _listed(document: YamlEntry, kind: str) -> list[YamlEntry]:
    """MetricFlow's own files have one entry in each document."""
    return _enabled([*document.entries(f"{kind}s"), *filter(None, [document.entry(kind)])])


def _enabled(entries: Iterable[YamlEntry]) -> list[YamlEntry]:
    return [each for each in entries if each.entry("config").get("enabled", True)]


def _described(entry: YamlEntry, name: str | None = None) -> dict[str, Any]:
    if not _NAME.fullmatch(name := entry.text("name", name)) or "__" in name:
        raise entry.mistake(
            "name", f"{name!r} cannot be a name.", "Use letters, digits and single underscores."
        )
    return {
        "name": name,
        "label": entry.text("label", ""),
        "description": _DOC.sub("", entry.text("description", "")),
        "place": entry.place(),
    }


def _relation(written: str, aliases: Mapping[str, str]) -> Spec:
    """Read `ref('orders')`, `source('raw', 'orders')` or a table's own name."""
    path = written.split(".")
    if call := _CALL.fullmatch(written):
        path = re.findall(r"""['"]([^'"]+)['"]""", _VERSION.sub("", call[2])) or [written]
        if call[1] == "ref":
            version = _VERSION.search(call[2])
            path = [aliases.get(path[-1], path[-1] + (f"_v{version[1]}" if version else ""))]
    return dict(zip(("alias", "schema_name", "database"), reversed(path), strict=False))


def _semantic_model(entry: YamlEntry, aliases: Mapping[str, str]) -> Spec:
    entry.only(
        f"{_DESCRIBING} model node_relation defaults primary_entity entities dimensions measures"
    )
    stated = entry.entry("node_relation").only("alias schema_name database")
    return _described(entry) | {
        "node_relation": stated or _relation(entry.text("model"), aliases),
        "defaults": entry.entry("defaults").only("agg_time_dimension"),
        "primary_entity": entry.text("primary_entity", "") or None,
        "entities": list(map(_entity, entry.entries("entities"))),
        "dimensions": [
            _dimension(each, each.entry("type_params"), "time_granularity")
            for each in entry.entries("dimensions")
        ],
        "measures": list(map(_measure, entry.entries("measures"))),
    }


def _options(table: YamlEntry) -> YamlEntry:
    return table.entry("semantic_model", "enabled")


def _marked_model(table: YamlEntry, aliases: Mapping[str, str]) -> Spec:
    _options(table).only("name enabled group")
    derived = table.entry("derived_semantics")
    derived.only("entities dimensions")
    entities, dimensions = [], []
    for column in table.entries("columns"):
        name = column.text("name")
        if column.get("entity"):
            entities.append(_entity(column.entry("entity", "type"), name))
        if column.get("dimension"):
            found = _dimension(column.entry("dimension", "type"), column, "granularity", name)
            found["description"] = found["description"] or column.text("description", "")
            dimensions.append(found)
    entities += map(_entity, derived.entries("entities"))
    dimensions += [_dimension(each, each, "granularity") for each in derived.entries("dimensions")]
    return _described(_options(table), table.text("name")) | {
        "node_relation": _relation(f"ref('{table.text('name')}')", aliases),
        "defaults": {"agg_time_dimension": table.text("agg_time_dimension", "")},
        "primary_entity": table.text("primary_entity", "") or None,
        "entities": entities,
        "dimensions": dimensions,
    }


def _expression(entry: YamlEntry, default: str | None) -> str:
    if "{{" in (expr := entry.text("expr", default)):
        raise entry.mistake(
            "expr", "only dbt can fill in `{{ }}`.", "Write plain SQL, or run `dbt parse` first."
        )
    return expr


def _element(entry: YamlEntry, column: str | None) -> dict[str, Any]:
    described = _described(entry, column)
    return described | {"expr": _expression(entry, column or described["name"])}


def _entity(entry: YamlEntry, column: str | None = None) -> Spec:
    entry.only(f"{_DESCRIBING} type expr role")
    return _element(entry, column) | {"type": entry.choice("type", ENTITY_KINDS)}


def _dimension(
    entry: YamlEntry, timing: YamlEntry, grain: str, column: str | None = None
) -> dict[str, Any]:
    entry.only(f"{_DESCRIBING} type expr is_partition type_params granularity validity_params")
    kind = entry.choice("type", ("categorical", "time"))
    found = _element(entry, column)
    found |= {"type": kind, "is_partition": bool(entry.get("is_partition"))}
    if kind == "time":
        validity = entry.entry("validity_params") or timing.entry("validity_params")
        found["type_params"] = {
            "time_granularity": timing.choice(grain, GRAINS, "day"),
            "validity_params": validity.only("is_start is_end") or None,
        }
    return found


def _measure(entry: YamlEntry) -> Spec:
    entry.only(
        f"{_DESCRIBING} agg expr agg_params agg_time_dimension non_additive_dimension create_metric"
    )
    parameters = "percentile use_discrete_percentile use_approximate_percentile"
    latest = entry.entry("non_additive_dimension")
    return _element(entry, None) | {
        "agg": entry.choice("agg", AGGREGATES),
        "agg_params": entry.entry("agg_params").only(parameters) or None,
        "agg_time_dimension": entry.text("agg_time_dimension", "") or None,
        "non_additive_dimension": _non_additive(latest, "window_choice", "window_groupings"),
        "create_metric": bool(entry.get("create_metric")),
    }


def _non_additive(entry: YamlEntry, choice: str, groups: str) -> Spec | None:
    if not entry.only(f"name {choice} {groups}"):
        return None
    return {
        "name": entry.text("name"),
        "window_choice": entry.choice(choice, ("min", "max"), "min"),
        "window_groupings": [each.text("name") for each in entry.entries(groups, "name")],
    }


def _metric(entry: YamlEntry, model: str = "") -> Spec:
    kind = entry.choice("type", _KINDS, "simple")
    nested = "type_params" in entry
    own = "type_params" if nested else f"hidden {_FLAT_PARAMETERS[kind]}"
    entry.only(f"{_DESCRIBING} type filter time_granularity {own}")
    return _described(entry) | {
        "type": kind,
        "type_params": _nested(entry.entry("type_params"), kind)
        if nested
        else _flat(entry, kind, model) | {"is_private": bool(entry.get("hidden"))},
        "filter": _filter(entry),
        "time_granularity": entry.text("time_granularity", "").lower() or None,
    }


def _nested(params: YamlEntry, kind: str) -> dict[str, Any]:
    """Read the `type_params` of the older spelling."""
    params.only(
        "measure numerator denominator expr metrics window grain_to_date "
        "cumulative_type_params conversion_type_params"
    )
    if kind == "simple":
        return {"measure": _input(params, "measure")}
    if kind == "cumulative":
        inner = params.entry("cumulative_type_params")
        inner.only("window grain_to_date period_agg")
        window = _accumulation(params) | _accumulation(inner)
        return {"measure": _input(params, "measure"), "cumulative_type_params": window}
    if kind == "conversion":
        inner = params.entry("conversion_type_params")
        inner.only(f"base_measure conversion_measure {_CONVERSION}")
        return _conversion(inner, "measure")
    return _combination(params, kind, "metrics")


def _flat(entry: YamlEntry, kind: str, model: str) -> dict[str, Any]:
    """Read the newer spelling, whose parameters stand beside the metric's name."""
    if kind == "cumulative":
        window = _accumulation(entry) | {"metric": _input(entry, "input_metric")}
        return {"cumulative_type_params": window}
    if kind == "conversion":
        return _conversion(entry, "metric")
    if kind != "simple":
        return _combination(entry, kind, "input_metrics")
    if not model:
        raise entry.mistake(
            "", "this metric has no table.", "Add `type_params: {measure: NAME}` to it."
        )
    latest = entry.entry("non_additive_dimension")
    return {
        "expr": _expression(entry, entry.text("name")),
        "join_to_timespine": bool(entry.get("join_to_timespine")),
        "fill_nulls_with": entry.get("fill_nulls_with"),
        "metric_aggregation_params": {
            "semantic_model": model,
            "agg": entry.choice("agg", AGGREGATES),
            "agg_params": {
                "percentile": entry.get("percentile"),
                "use_discrete_percentile": entry.get("percentile_type") == "discrete",
            },
            "agg_time_dimension": entry.text("agg_time_dimension", "") or None,
            "non_additive_dimension": _non_additive(latest, "window_agg", "group_by"),
        },
    }


def _combination(entry: YamlEntry, kind: str, inputs: str) -> dict[str, Any]:
    if kind == "ratio":
        return {key: _input(entry, key) for key in ("numerator", "denominator")}
    if not (parts := entry.entries(inputs, "name")):
        raise entry.mistake("", f"`{inputs}` is missing.", "List the metrics that `expr` uses.")
    return {"expr": _expression(entry, None), "metrics": list(map(_named_input, parts))}


def _accumulation(entry: YamlEntry) -> dict[str, Any]:
    found = {
        "window": _window(entry, "window"),
        "grain_to_date": entry.text("grain_to_date", "").lower(),
        "period_agg": "period_agg" in entry
        and entry.choice("period_agg", ("first", "last", "average")),
    }
    return {key: value for key, value in found.items() if value}


def _conversion(entry: YamlEntry, unit: str) -> dict[str, Any]:
    calculations = ("conversion_rate", "conversions")
    constant = entry.entries("constant_properties")
    parameters = {key: _input(entry, key) for key in (f"base_{unit}", f"conversion_{unit}")} | {
        "entity": entry.text("entity"),
        "calculation": entry.choice("calculation", calculations, calculations[0]),
        "window": _window(entry, "window"),
        "constant_properties": [
            pair.only("base_property conversion_property") for pair in constant
        ],
    }
    return {"conversion_type_params": parameters}


def _input(holder: YamlEntry, key: str) -> Spec:
    if not holder.get(key):
        raise holder.mistake(key, f"`{key}` is missing.", f"Add `{key}: NAME` to this entry.")
    return _named_input(holder.entry(key, "name"))


def _named_input(entry: YamlEntry) -> Spec:
    found = entry.only(
        "name alias filter offset_window offset_to_grain join_to_timespine fill_nulls_with"
    )
    return found | {
        "name": entry.text("name"),
        "filter": _filter(entry),
        "offset_window": _window(entry, "offset_window"),
    }


def _window(entry: YamlEntry, key: str) -> Spec | None:
    if not (written := entry.text(key, "").lower()):
        return None
    if not (parts := re.fullmatch(r"(\d+)\s+(\w+?)s?", written)):
        raise entry.mistake(key, f"`{key}` cannot be {written!r}.", "Write it like `7 days`.")
    return {"count": int(parts[1]), "granularity": parts[2]}


def _filter(entry: YamlEntry) -> Spec | None:
    if isinstance(entry.get("filter"), list):
        conditions = [each.text("filter") for each in entry.entries("filter", "filter")]
    else:
        conditions = [entry.text("filter", "")]
    filters = [{"where_sql_template": each} for each in conditions if each]
    return {"where_filters": filters} if filters else None


def _time_spine(table: YamlEntry, aliases: Mapping[str, str]) -> Spec:
    spine = table.entry("time_spine")
    spine.only("standard_granularity_column custom_granularities")
    name = spine.text("standard_granularity_column")
    column = next((each for each in table.entries("columns") if each.get("name") == name), spine)
    custom = spine.entries("custom_granularities")
    return {
        "node_relation": _relation(f"ref('{table.text('name')}')", aliases),
        "primary_column": {
            "name": name,
            "time_granularity": column.choice("granularity", GRAINS, "day"),
        },
        "custom_granularities": [
            {"name": each.text("name"), "column_name": each.get("column_name")} for each in custom
        ],
    }
