"""Runs a checked query where its tables are, within the policy's limits on cost."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

import pyarrow as pa

from leadline.core.deadline import Deadline
from leadline.core.errors import Refused
from leadline.core.observations import Rows
from leadline.core.source import WORKBENCH, CheckedQuery, Estimating, Metered, Previewing, Zoned
from leadline.core.tables import distinct_names
from leadline.gateway.runtime import Runtime
from leadline.gateway.scan_budget import ScanBudget
from leadline.results import ResultStore


@contextmanager
def execute(
    runtime: Runtime,
    query: CheckedQuery,
    steps: Mapping[str, Rows],
    deadline: Deadline,
    budget: ScanBudget,
    *,
    optional: bool,
) -> Iterator[Iterator[pa.RecordBatch]]:
    """Stream a query's rows. One that spans sources, or reads steps, is fed to the workbench.

    An `optional` query is one that the question could be answered without.
    """
    store, limits = runtime.store, runtime.policy.limits
    with ExitStack() as cleanup:
        if query.source == WORKBENCH:
            read = [table.id for table in query.tables if table.source == WORKBENCH]
            inputs = {name: _input(steps[name], store) for name in read}
            for name, fetch in query.inputs:
                with execute(runtime, fetch, steps, deadline, budget, optional=optional) as fetched:
                    capped = _capped(fetched, fetch, limits.max_staged_rows)
                    staged = store.save(capped, inline_rows=1_000)
                cleanup.callback(store.discard, staged)
                inputs[name] = store.dataset(staged)
            origins = (runtime.sources[fetch.source] for _, fetch in query.inputs)
            zone = next((each.time_zone() for each in origins if isinstance(each, Zoned)), None)
            batches = runtime.workbench.run(query, deadline, inputs, zone)
        elif (first_rows := _preview(runtime, query, deadline)) is not None:
            cleanup.enter_context(budget.spending(0, (), optional=optional))
            batches = first_rows
        else:
            source = runtime.sources[query.source]
            if isinstance(source, Estimating):
                _check_cost(source.estimate_rows(query, deadline), limits.max_scan_rows)
            if isinstance(source, Metered):
                estimate = source.estimate_bytes(query, deadline)
                seen = [runtime.guard.visible(table) or table for table in query.tables]
                spending = budget.spending(estimate, seen, optional=optional)
                deadline.allowance = cleanup.enter_context(spending)
            batches = source.run(query, deadline)
        if close := getattr(batches, "close", None):
            cleanup.callback(close)
        yield batches


def _preview(
    runtime: Runtime, query: CheckedQuery, deadline: Deadline
) -> Iterator[pa.RecordBatch] | None:
    source = runtime.sources[query.source]
    if query.filtered or not isinstance(source, Previewing):
        return None
    return source.preview(query, deadline)


def _input(rows: Rows, store: ResultStore) -> object:
    """Offer a result under the column names that the model knows, which may be stand-ins."""
    names = rows.table.column_names
    if list(names) == distinct_names(rows.result.column_names):
        return store.dataset(rows.result)
    return store.read(rows.result).rename_columns(names)


def _check_cost(rows: float | None, limit: int) -> None:
    if rows is not None and rows > limit:
        raise Refused(
            f"The engine expects to process {rows:,.0f} rows; the limit is {limit:,}.",
            rule="cost",
            remedy="Filter on a date, partition or indexed column, and give every join a "
            "condition; or raise limits.max_scan_rows in the policy.",
        )


def _capped(
    batches: Iterator[pa.RecordBatch], fetch: CheckedQuery, limit: int
) -> Iterator[pa.RecordBatch]:
    room = limit
    for batch in batches:
        room -= batch.num_rows
        if room < 0:
            raise Refused(
                f"{fetch.tables[0].id} has more than {limit:,} rows, too many to join with "
                "another source.",
                rule="cost",
                remedy="Filter or aggregate it in a step of its own, then join that result; "
                "or raise limits.max_staged_rows in the policy.",
            )
        yield batch
