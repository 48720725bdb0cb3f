"""The base of an answer in either server's schema."""

from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter

from leadline.core.outcome import INTERRUPTED


def _add_outcome_keys(schema: dict[str, Any]) -> None:
    for key, value in INTERRUPTED.to_dict().items():
        kind = {} if value is None else TypeAdapter(type(value)).json_schema()
        schema["properties"].setdefault(key, kind)


class OutcomeFields(BaseModel):
    """Carries and describes whatever `Outcome.to_dict` gives, beside a subclass's own fields."""

    model_config = ConfigDict(extra="allow", json_schema_extra=_add_outcome_keys)
