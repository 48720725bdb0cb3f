"""Runs a query and then its checks."""

from decimal import Decimal

from leadline.checks import CheckBudget, run_checks
from leadline.core.actions import RunSql
from leadline.core.observations import Rows
from leadline.core.values import rows_of
from leadline.gateway.gateway import Gateway
from tests.support.bare import PATIENT_S

# A busy machine must not turn a finding into `unchecked`.
PATIENT = CheckBudget(seconds=PATIENT_S)


def run(analyst, sql, question="", budget=PATIENT):
    """Return the rows in a form that compares, and the notes by kind."""
    with Gateway(analyst.runtime, question) as gateway:
        rows = gateway.perform(RunSql(sql))
        assert isinstance(rows, Rows), (sql, rows)
        notes = run_checks(
            gateway.resolve(rows.query), rows, gateway, question=question, budget=budget
        )
    return comparable(rows_of(rows.result.head)), {note.kind: note for note in notes}


def comparable(rows):
    def plain(cell):
        return round(float(cell), 2) if isinstance(cell, int | float | Decimal) else cell

    return sorted((tuple(map(plain, row)) for row in rows), key=repr)
