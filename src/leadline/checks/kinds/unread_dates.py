"""A date function that gives NULL for dates which are written in another form."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft, is_null, not_null, rows_read, spelt_out
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import title
from leadline.checks.readings import holds_text, read_dates, shapes_of
from leadline.query.kinds import kind_of
from leadline.query.trees import SQLITE_DATE_FUNCTIONS, function_name

_READ_DATES = (exp.Date, exp.Datetime, exp.TimeToStr, exp.Year, exp.Month)
_IMPLIED = (exp.TsOrDsToDate, exp.TsOrDsToTimestamp)


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    for column in query.tree.find_all(exp.Column):
        call, select = column.parent, column.parent_select
        if isinstance(call, _IMPLIED) and isinstance(call.parent, _READ_DATES):
            call = call.parent
        is_cast = isinstance(call, exp.Cast) and kind_of(call, query).has_date
        is_call = isinstance(call, (*_READ_DATES, *_IMPLIED))
        if not (
            call and select and (is_cast or is_call or function_name(call) in SQLITE_DATE_FUNCTIONS)
        ):
            continue
        if not (origin := query.origin(column)) or not holds_text(inspection, column):
            continue
        lost = rows_read(query, select, call).select("1").where(is_null(spelt_out(query, call)))
        if not inspection.measure(lost.where(not_null(column)).limit(1), select):
            continue
        if reading := read_dates(column, shapes_of(inspection, column)):
            yield Finding(
                f"Some dates in {title(origin)} are in a form that the query reads as NULL.",
                (origin,),
                reading.size(),
                "Reading them as they are written",
                QueryDraft(query).replace(column, reading.cleaned) if reading.cleaned else None,
                "error",
                certain=True,
            )
