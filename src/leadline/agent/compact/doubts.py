"""Signs that a small model's query runs, yet does not answer the question.

None is proof. They are evidence for the ranking, and what remains of them is told to the person.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from sqlglot import exp

from leadline.agent.compact.clues import linked_values
from leadline.agent.compact.joining import idle_joins
from leadline.agent.compact.names import LABELS, name_stems, plain_name, stems_of
from leadline.core.briefing import ShownTable
from leadline.core.matching import is_filler, link_values, singular, words
from leadline.core.periods import COUNTS, mentioned_periods
from leadline.core.tables import Column
from leadline.core.vocabulary import ASKING
from leadline.query import ResolvedQuery

_NUMBER = re.compile(r"(?<![\w.:/-])\d[\d,]*(?:\.\d+)?(?![\w:/-]|\.\d)")
_SCALED = re.compile(r"\d\s*(?:[km]\b|%)|hundred|thousand|illion|dozen|half|twice|percent\b|decade")
_HIGH = (
    "most|highest|largest|biggest|greatest|maxim\\w+|max|longest|heaviest|tallest|latest|top|best"
)
_LOW = (
    "(?<!at )least|lowest|smallest|fewest|minim\\w+|min|shortest|lightest|cheapest|earliest|bottom"
)
_EXTREME = (
    rf"\w\west|{_HIGH}|{_LOW}|first|last|worst|recent\w*|predominant\w*|majority|any|all|rank\w*"
)
_NEGATION = (
    r"not|no(?!\.| of| \w+ than)|never|without|\w+n['’]t|do(?:es)?nt|except|exclud\w+|neither"
    "|none|other than|outside|missing|empty"
)
_ACCOUNT_ROOTS = "Assets Equity Expenses Income Liabilities"
_QUANTITY = re.compile("quantity|qty|units")
_DIRECTION = re.compile(r"\b(?:\w+st|high|low) to (?:the )?(?:\w+st|high|low)\b")
_PICKS_ROWS = re.compile(
    r"\b(?:which|who\w*|with|ha[sd]|hav\w+|that|names?|whe[nr]e?|by|top|\d+)\b"
)
_QUALIFIED = (
    r"\b(?:many|count|the|of|all|list|for|among|our) ([a-z]+) {}\b",
    r"\b{} (?:that |which )?(?:are|were|is|was|got|ha[sv]e? been) (?:\w+ly |still )?([a-z]+)$",
)
_IDLE = re.compile(
    "different|distinct|unique|individual|separate|various|existing|entire|whole|overall|altogether"
    "|listed|recorded|stored|known|available|offered|held|made|placed|included|present|up|combined"
    "|summed|cumulative|aggregate|typical|tracked|logged|entered|registered"
    rf"|{_EXTREME}|{'|'.join(COUNTS)}"
)
# Words that name a column or a table somewhere, and as often are just part of the asking.
_WEAK_STEMS = frozenset(
    {"amount", "code", "data", "date", "day", "detail", "first", "id", "info", "last", "month"}
    | {"order", "quarter", "record", "result", "time", "type", "unit", "value", "year"}
    | {"average", "high", "highest", "low", "lowest", "max", "maximum", "mean", "min", "minimum"}
)


@dataclass(frozen=True, slots=True)
class _Cue:
    """Words of a question, and what a query must then do."""

    words: str
    is_met: Callable[[exp.Expr], object]
    lack: str
    or_named: str = "^$"
    """A column with such a name may hold the figure ready-made."""


def _has(*kinds: type[exp.Expr]) -> Callable[[exp.Expr], object]:
    return lambda tree: tree.find(*kinds)


def _sorts(tree: exp.Expr, *, down: bool) -> bool:
    return any(bool(key.args.get("desc")) == down for key in tree.find_all(exp.Ordered))


def _excludes(tree: exp.Expr) -> bool:
    kinds = (exp.Not, exp.NEQ, exp.Except, exp.Is, exp.LTE, exp.GTE, exp.Boolean)
    denials = {"0", "f", "false", "n", "no"}
    return any(
        isinstance(node, kinds) or node.args.get("negate") or node.name.lower() in denials
        for node in tree.walk()
    )


_ASKED = (
    _Cue("average|mean|avg", _has(exp.Avg, exp.Div), "take an average", "av|mean"),
    _Cue("how many|count|the number of", _has(exp.Count, exp.Sum), "count", "num|count|no|total"),
    _Cue("total|sum", _has(exp.Count, exp.Sum, exp.Add), "add up", "total|sum|amount"),
    _Cue("percent|percentage|proportion", _has(exp.Div), "work out a share", "perc|rate|pct|prop"),
    _Cue(
        f"(?<!at )(?:{_HIGH})",
        lambda q: q.find(exp.Max) or _sorts(q, down=True),
        "look for the highest",
        "high|max|top|best|rank",
    ),
    _Cue(
        _LOW, lambda q: q.find(exp.Min) or _sorts(q, down=False), "look for the lowest", "low|min"
    ),
    _Cue("descending", lambda q: _sorts(q, down=True), "sort downwards"),
    _Cue("ascending|(?<!reverse )(?<!descending )alphabetical(?:ly)?", _has(exp.Order), "sort"),
    _Cue("sorted|sort|ordered by|order of", _has(exp.Order), "sort"),
    _Cue(_NEGATION, _excludes, "exclude anything", "null"),
    _Cue("either", _has(exp.Or, exp.Union, exp.In), "allow alternatives"),
    _Cue(
        "substring|(?:start|end|begin)\\w* with|the letter|the word",
        _has(exp.Like),
        "match a pattern",
    ),
    _Cue(
        "at least(?! (?:one|1|an?)\\b)|no (?:less|fewer) than",
        _has(exp.GTE, exp.GT),
        "set a lower bound",
    ),
    _Cue(
        r"(?!rather)\w+er than|more than|less than|above|below",
        _has(exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NEQ, exp.Between),
        "compare",
    ),
)
_UNASKED: tuple[tuple[type[exp.Expr], str, str], ...] = (
    (exp.Avg, "average|mean|avg|typical|per", "takes an average"),
    (exp.Limit, _EXTREME, "keeps only the first rows"),
    (exp.Max, _EXTREME, "takes a maximum"),
    (exp.Min, _EXTREME, "takes a minimum"),
    (exp.Except, f"{_NEGATION}|but|only", "excludes rows"),
    (exp.Intersect, "both|and|but|also|as well|shared?|common", "intersects two results"),
)


def doubts(
    question: str,
    query: ResolvedQuery,
    tables: Sequence[ShownTable],
    today: date,
    last: ResolvedQuery | None = None,
) -> dict[str, str]:
    """Map what speaks against a query, as the end of `The query ...`, to its kind.

    What `last`, the query that it edits, did already needs no asking.
    """
    tree = query.tree
    kinds = {"value": _of_values(question, tree, tables), "shape": _of_shape(query)}
    if question.isascii():
        kinds |= {
            "number": _of_numbers(question, tree, today),
            "name": _of_names(question, tree, tables),
            "qualifier": _of_qualifiers(question, query, tables),
            "sum": _of_sums(question, query),
            "join": _of_joins(question, query),
            "operation": _of_operations(question.lower(), tree, last),
        }
    return {text: kind for kind, texts in kinds.items() for text in texts}


def _tested(tree: exp.Expr) -> list[exp.Literal]:
    """The literals that the model chose, as against those that a date function needs."""
    return [
        literal
        for literal in tree.find_all(exp.Literal)
        if isinstance(literal.parent, exp.Predicate | exp.Limit)
    ]


def _of_values(question: str, tree: exp.Expr, tables: Sequence[ShownTable]) -> Iterator[str]:
    texts = [literal.name for literal in _tested(tree) if literal.is_string]
    written = stems_of(" ".join(texts))
    linked = [value for values in linked_values(tables).values() for value in values]
    names = [name for shown in tables for name in (shown.table.name, *shown.table.column_names)]
    # A value that is also a word of the schema, such as the airport code CITY, may be an accident.
    accounted = written | stems_of(" ".join(map(plain_name, names)))
    for value in linked:
        stems = stems_of(value)
        if not (stems & written or stems <= accounted) and stems <= stems_of(question):
            yield f"ignores '{value.strip().casefold()}'"
    examples = [value for shown in tables for column in shown.columns for value in column.examples]
    codes = {value.casefold() for value in examples if len(value) < 4}
    known = stems_of(" ".join([question, *linked, _ACCOUNT_ROOTS]))
    for text in texts:
        is_denial = text.casefold() in ("no", "false") and question.isascii()
        if is_denial and not re.search(rf"\b(?:{_NEGATION}|non|un\w+|false)\b", question.lower()):
            yield f"tests for '{text}', though the question denies nothing"
        is_known = stems_of(text) <= known or text.casefold() in codes or text[:4].isdigit()
        if not text.strip() or not (is_known or link_values(question, [text])):
            yield f"tests for '{text}', which the question does not mention"


def _of_numbers(question: str, tree: exp.Expr, today: date) -> Iterator[str]:
    periods = mentioned_periods(question, today)
    for phrase in periods:
        question = question.replace(phrase, " ")
    if periods and not any(
        re.match(r"\d{4}|now", each.name) for each in tree.find_all(exp.Literal)
    ):
        yield f"ignores '{periods[0]}'"
    asked = {float(number.replace(",", "")) for number in _NUMBER.findall(question)}
    spelt = {COUNTS.index(word) + 1.0 for word in words(question) if word in COUNTS}
    used = {float(number) for number in re.findall(r"\d+(?:\.\d+)?", tree.sql())}
    if _SCALED.search(question.lower()):
        return
    for number in sorted((asked | spelt) - {1}):
        if not used & {number - 1, number, number + 1}:
            yield f"ignores the number {number:g}"
    anywhere = {float(number) for number in re.findall(r"\d+", question)}
    known = {0, 1, *anywhere, *(number + step for number in asked | spelt for step in (-1, 0, 1))}
    for literal in _tested(tree):
        if literal.is_number and float(literal.name) not in known:
            yield f"uses the number {literal.name}, which the question does not mention"


def _of_names(question: str, tree: exp.Expr, tables: Sequence[ShownTable]) -> Iterator[str]:
    if any(item.is_star for select in tree.find_all(exp.Select) for item in select.expressions):
        return
    asked = {singular(word): word for word in words(question) if not is_filler(word)}
    written = {node.name.casefold() for node in tree.find_all(exp.Table, exp.Column, exp.Literal)}
    # Rows that refer to a table may stand for it, as a student's allergies do for the student.
    keys = [k for t in tables if t.table.name.casefold() in written for k in t.table.foreign_keys]
    used = "".join(words(" ".join([*written, *(key.table.rpartition(".")[2] for key in keys)])))
    read = [shown.table for shown in tables if shown.table.name.casefold() in written]
    offered = " ".join(name for table in read for name in table.column_names).casefold()
    if "name" in stems_of(question) and "name" in offered and not re.search("name|title", used):
        yield "does not use any name"
    said, columns = (
        f" {' '.join(map(singular, words(question)))} ",
        {_spoken(node.name) for node in tree.find_all(exp.Column)},
    )
    for name in {_spoken(name) for table in read for name in table.column_names}:
        if " " in name and f" {name} " in said and not any(name in each for each in columns):
            yield f"does not use '{name}'"
    # In a table that the query reads, a column's first word is enough: `email` of `email_address`.
    parted = [plain_name(name).split("_") for table in read for name in table.column_names]
    named = {singular(parts[0]) for parts in parted if parts[-1] != "id"}
    for shown in tables:
        own = name_stems(shown.table.name)
        for parts in (own, *(name_stems(c.column.name) - own for c in shown.columns)):
            named |= parts if parts <= stems_of(question) else set()
    for stem in sorted(named & asked.keys() - _WEAK_STEMS):
        if stem.removesuffix("y")[:6] not in used:
            yield f"does not use '{asked[stem]}'"


def _spoken(name: str) -> str:
    return " ".join(map(singular, words(plain_name(name))))


def _of_qualifiers(
    question: str, query: ResolvedQuery, tables: Sequence[ShownTable]
) -> Iterator[str]:
    """In "late orders" and "orders that were late", `late` chooses rows, and so needs a test."""
    tree = query.tree
    if tree.find(exp.Where, exp.Having, exp.Case, exp.Limit, exp.SetOperation):
        return
    asked, written = " ".join(words(question)), "".join(words(tree.sql()))
    # In "customer orders", one table's name only says whose the rows are.
    nouns = {stem for shown in tables for stem in name_stems(shown.table.name)}
    for table in query.tables_read():
        noun = " ".join(rf"{re.escape(stem[:-1])}\w*" for stem in plain_name(table.name).split("_"))
        for pattern in _QUALIFIED:
            for word in re.findall(pattern.format(noun), asked):
                is_plain = is_filler(word) or word in ASKING or _IDLE.fullmatch(word)
                if not is_plain and word[:4] not in written and singular(word) not in nouns:
                    yield f"does not test for '{word}'"


def _of_sums(question: str, query: ResolvedQuery) -> Iterator[str]:
    is_about_money = stems_of(question) & {"earning", "revenue", "spend", "spent", "turnover"}
    for total in query.tree.find_all(exp.Sum):
        summed = total.this
        if isinstance(summed, exp.Case):
            summed = summed.args["ifs"][0].args["true"]
        if not (stored := query.stored(summed)):
            continue
        table, name = stored[0], stored[1].name.lower()
        names = " ".join(table.column_names).lower()
        is_factor = _QUANTITY.search(name) or ("price" in name and "total" not in name)
        if is_about_money and is_factor and _QUANTITY.search(names) and "price" in names:
            yield "does not multiply quantity by price"
        joined = [r.table for r in next(query.visible(total)) if r.table and r.table != table]
        for other in joined:
            is_child = any(key.table == table.id for key in other.foreign_keys)
            if is_child and any(_is_measure(column) for column in other.columns):
                yield f"adds {stored[1].name} once for each row of {other.name}"


def _of_joins(question: str, query: ResolvedQuery) -> Iterator[str]:
    for select in query.selects():
        for joined in idle_joins(question, query, select):
            yield f"joins {joined.title}, which the question does not mention"


def _is_measure(column: Column) -> bool:
    """A table with amounts of its own, unlike a mere link, is where a sum belongs."""
    return column.kind.is_number and bool(re.search("price|amount|total", column.name.lower()))


def _of_operations(question: str, tree: exp.Expr, last: ResolvedQuery | None) -> Iterator[str]:
    names = " ".join(node.name.lower() for node in tree.find_all(exp.Column, exp.Literal))
    question = whole = _DIRECTION.sub("sorted", question)
    for name in {plain_name(column.name) for column in tree.find_all(exp.Column)}:
        # In "hours per week", `per` is part of a name and asks for nothing.
        if "_" in name.strip("_"):
            question = re.sub(rf"\b{name.strip('_').replace('_', '[ _]')}\b", "it", question)
    for text in (each.name.lower() for each in _tested(tree) if each.is_string):
        # Nor does the `not` of the status "Not started".
        question = question.replace(text, "it") if " " in text.strip() else question
    for cue in _ASKED:
        is_asked = re.search(rf"\b(?:{cue.words})\b", question)
        if is_asked and not cue.is_met(tree) and not re.search(cue.or_named, f"{names} "):
            yield f"does not {cue.lack}"
    for kind, cues, deed in _UNASKED:
        # A limit above one is tested as a number.
        done = (
            n for n in tree.find_all(kind) if kind is not exp.Limit or n.text("expression") == "1"
        )
        is_new = next(done, None) and not (last and last.tree.find(kind))
        if is_new and not re.search(rf"(?:{cues})\b", whole):
            yield f"{deed} unasked"
    order, shown = (
        tree.args.get("order"),
        {c.name for i in tree.expressions for c in i.find_all(exp.Column)},
    )
    key = order.expressions[0].this if order and tree.args.get("limit") else None
    is_hidden = isinstance(key, exp.Column) and key.name not in shown
    if key and is_hidden and not tree.is_star and not _PICKS_ROWS.search(question):
        said = " ".join(plain_name(key.name).split("_"))
        if re.search(rf"\b(?:{_HIGH}|{_LOW}) {said}\b", whole):
            yield f"shows whose {said} it is, and not the {said}"
    is_broken_down = re.search(r"\b(?:each|per|monthly|yearly|quarterly)\b", question)
    is_one_figure = not tree.args.get("group") and any(
        item.find(exp.AggFunc) and not item.find(exp.Window) for item in tree.expressions
    )
    if is_broken_down and is_one_figure and not ("per " in question and tree.find(exp.Avg)):
        yield "gives one figure, not one for each"


def _of_grouping(query: ResolvedQuery, select: exp.Select) -> Iterator[str]:
    """Unless each group is one thing, SQLite takes an ungrouped column from any of its rows."""
    keys = [query.stored(key) for key in query.group_keys(select)]
    names = {key.column.name for key in keys if key}
    is_one_thing = (
        not key or key.column.name in key.table.key_columns or name_stems(key.column.name) & LABELS
        for key in keys
    )
    if keys and not any(is_one_thing) and not select.find(exp.Min, exp.Max):
        for origin in filter(None, (query.stored(item.unalias()) for item in select.expressions)):
            if origin.column.name not in names:
                yield f"shows the {origin.column.name} of any one row of each group"


def _of_shape(query: ResolvedQuery) -> Iterator[str]:
    tree = query.tree
    for select in query.selects():
        yield from _of_grouping(query, select)
        outputs = [item.unalias() for item in select.expressions]
        if len(set(outputs)) < len(outputs):
            yield "returns a column twice"
        is_figure = all(isinstance(output, exp.Count) for output in outputs)
        is_total = all(isinstance(output, exp.Count | exp.Sum | exp.Avg) for output in outputs)
        if is_total and isinstance(select.parent, exp.SetOperation):
            yield "combines figures as if they were rows"
        elif is_figure and select is tree and select.args.get("having"):
            yield "counts within each group, not the groups"
    for join in tree.find_all(exp.Join):
        if isinstance(test := join.args.get("on"), exp.EQ) and test.left == test.right:
            yield "joins a column to itself"
