"""Which tables a view reads, and which table a written path means."""

from collections.abc import Sequence

from leadline.catalog.names import namespace
from leadline.core.tables import Table, table_id


def tables_read(view_sql: str, dialect: str) -> tuple[str, ...]:
    """Return the dotted paths that a SELECT reads; none, if it cannot be understood."""
    # Imported here because most runs index no view, and `find` must start fast.
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError
    from sqlglot.optimizer.scope import traverse_scope

    try:
        scopes = traverse_scope(parse_one(view_sql, dialect=dialect))
    except (SqlglotError, RecursionError):
        return ()
    paths = (
        table_id(*(part.name for part in source.parts))
        for scope in scopes
        for source in scope.sources.values()
        if isinstance(source, exp.Table) and source.name
    )
    return tuple(dict.fromkeys(paths))


def resolve(path: str, reader: Table, namesakes: Sequence[Table]) -> Table | None:
    """Choose the table that `reader` means by a path: the one that fits, or its own neighbour."""
    fitting = [table for table in namesakes if fits(path, table)]
    nearby = [table for table in fitting if namespace(table.id) == namespace(reader.id)]
    chosen = nearby or fitting
    return chosen[0] if len(chosen) == 1 else None


def likely_id(path: str, reader: Table) -> str:
    """Guess the id that `reader` means by a path, before the other tables are known."""
    schema, _, name = path.rpartition(".")
    if not schema or fits(f"{schema}.{table_id(*reader.native[-1:]) or reader.name}", reader):
        return ".".join([*reader.path[:-1], name])
    return ".".join([*reader.path[:-2], path])


def fits(path: str, table: Table) -> bool:
    """Say whether a path agrees with a table's own, as far back as both of them go."""
    own = table_id(*table.native) if table.native else table.id
    pairs = zip(*(reversed(each.casefold().split(".")) for each in (path, own)), strict=False)
    return all(written == actual for written, actual in pairs)
