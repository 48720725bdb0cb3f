"""The team's rules, terms and verified queries, as far as the role may see and change them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from leadline.gateway.runtime import LONGEST_QUESTION
from leadline.server import limits
from leadline.server.web.service import Caller

router = APIRouter(prefix="/api/definitions", tags=["Definitions"])
_Text = Annotated[str | None, Field(max_length=LONGEST_QUESTION)]


class EntryValues(BaseModel):
    """A rule has a table, a text and perhaps a filter. A term and a query have two keys each."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    table: _Text = None
    text: _Text = None
    filter: _Text = None
    name: _Text = None
    meaning: _Text = None
    question: _Text = None
    sql: str | None = None


class NewEntry(EntryValues):
    kind: Literal["rule", "term", "query"]


@router.get("")
def entries(
    tenant: Caller,
    q: Annotated[str, Query(description="Words that the entry must have.")] = "",
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    offset: Annotated[int, Query(ge=0, le=limits.MOST_LISTED)] = 0,
) -> list[dict[str, Any]]:
    """List entries, each with its `id`, its `kind` and the keys that it has in the memory file."""
    words, every = q.casefold().split(), tenant.analyst.memory.entries()
    found = [each for each in every if all(word in each.text.casefold() for word in words)]
    return [entry.to_dict() for entry in found[offset : offset + limit]]


@router.post("")
def add(new: NewEntry, tenant: Caller) -> dict[str, Any]:
    """Save an entry for this role, in place of one for the same term or question."""
    values = new.model_dump(exclude={"kind"}, exclude_none=True)
    return tenant.analyst.memory.add(new.kind, **values).to_dict()


@router.patch("/{id}")
def edit(id: str, changes: EntryValues, tenant: Caller) -> dict[str, Any]:
    """Change some keys of an entry. Its `id` may change with them."""
    return tenant.analyst.memory.edit(id, **changes.model_dump(exclude_none=True)).to_dict()


@router.delete("/{id}")
def withdraw(id: str, tenant: Caller) -> dict[str, Any]:
    """Remove an entry. It is returned, so that it can be added again."""
    return tenant.analyst.memory.withdraw(id).to_dict()
