"""Calls what sources offer besides tables: see `core/hooks.py`."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from leadline.core.errors import BadInput, InvalidQuery, Refused
from leadline.core.hooks import NativeQuerying, Scan, Verdict, Vetting
from leadline.core.source import CheckedQuery
from leadline.gateway.runtime import Runtime
from leadline.gateway.workspace import Workspace, lineage, sources_read

_MOST_CORRECTIONS = 4


def vetted(
    query: CheckedQuery,
    runtime: Runtime,
    workspace: Workspace,
    check: Callable[[str, str], CheckedQuery],
    scan: Scan,
) -> tuple[CheckedQuery, Verdict]:
    """Return the query to run, which may be a correction, and all that was said of it."""
    dialect, said = runtime.dialect_of(query.source), Verdict()
    read = (step for t in query.tables if t.id in workspace for step in lineage(workspace[t.id]))
    steps = {step.name: step for step in read if _vetting(runtime, sources_read(step))}
    whole = check(workspace.inline(query, steps.values()), dialect) if steps else query
    for kind, sources in _vetting(runtime, (table.source for table in whole.tables)).items():
        for _ in range(_MOST_CORRECTIONS):
            verdict = kind.vet(sources, whole, scan)
            said = replace(said, notes=said.notes + verdict.notes, units=said.units | verdict.units)
            if not verdict.correction:
                break
            query = whole = check(verdict.correction, dialect)
        else:
            problem = " ".join(dict.fromkeys(note.text for note in said.notes))
            raise InvalidQuery(f"The query could not be corrected. {problem}", rule="vetting")
    return query, said


def _vetting(runtime: Runtime, names: Iterable[str]) -> dict[type[Vetting], list[Vetting]]:
    by_kind: dict[type[Vetting], list[Vetting]] = {}
    for source in map(runtime.sources.get, sorted(set(names))):
        if isinstance(source, Vetting):
            by_kind.setdefault(type(source), []).append(source)
    return by_kind


def native_source(runtime: Runtime, language: str) -> NativeQuerying:
    """Find the one source with this language, which gets past the guard and so past the policy."""
    found = [
        source
        for source in runtime.sources.values()
        if isinstance(source, NativeQuerying) and source.language == language
    ]
    if len(found) != 1:
        raise BadInput(
            f"This takes one source that runs {language.upper()}, and there are {len(found)}.",
            remedy="Name that one with -s.",
        )
    (source,) = found
    if not all(runtime.is_unrestricted(table.id) for table in source.tables()):
        raise Refused(
            f"The policy restricts {source.name}, and this reads all of it.",
            rule="denied",
            remedy="Use SQL, or a role that sees everything.",
        )
    return source
