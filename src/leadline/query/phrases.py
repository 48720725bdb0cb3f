"""Words for the values and conditions in a query. What has no words is quoted as it is written."""

import re
from abc import ABC, abstractmethod
from functools import singledispatchmethod

from sqlglot import ErrorLevel, exp

from leadline.core.text import spaced_at_humps
from leadline.core.wording import listed
from leadline.query.resolved import Relation, ResolvedQuery

_MOST_VALUES = 12
# Each with its denial. The fields are the node's arguments.
_TESTS: dict[type[exp.Expr], tuple[str, str]] = {
    exp.EQ: ("{this} is {expression}", "{this} is not {expression}"),
    exp.NEQ: ("{this} is not {expression}", "{this} is {expression}"),
    exp.Is: ("{this} is {expression}", "{this} is not {expression}"),
    exp.NullSafeEQ: ("{this} is {expression}", "{this} is missing or not {expression}"),
    exp.NullSafeNEQ: ("{this} is missing or not {expression}", "{this} is {expression}"),
    exp.GT: ("{this} is more than {expression}", "{this} is at most {expression}"),
    exp.GTE: ("{this} is at least {expression}", "{this} is less than {expression}"),
    exp.LT: ("{this} is less than {expression}", "{this} is at least {expression}"),
    exp.LTE: ("{this} is at most {expression}", "{this} is more than {expression}"),
    exp.Between: ("{this} is from {low} to {high}", "{this} is outside {low} to {high}"),
    exp.Exists: ("(there is a {this})", "(there is no {this})"),
    exp.RegexpLike: ("{this} matches {expression}", "{this} does not match {expression}"),
}
_OF_DATES = {
    "more than": "after",
    "less than": "before",
    "at least": "on or after",
    "at most": "up to",
}
_VALUES: dict[type[exp.Expr], str] = {
    exp.Sum: "the sum of {this}",
    exp.Avg: "the average of {this}",
    exp.Max: "the highest {this}",
    exp.Min: "the lowest {this}",
    exp.Median: "the median of {this}",
    exp.Stddev: "the standard deviation of {this}",
    exp.CountIf: "the number of rows where {this}",
    exp.AnyValue: "any one {this}",
    exp.Add: "{this} plus {expression}",
    exp.Sub: "{this} minus {expression}",
    exp.Mul: "{this} times {expression}",
    exp.Div: "{this} divided by {expression}",
    exp.IntDiv: "{this} divided by {expression}, without the remainder",
    exp.Mod: "the remainder of {this} divided by {expression}",
    exp.Neg: "minus {this}",
    exp.Abs: "the size of {this}",
    exp.Round: "{this} rounded",
    exp.Lower: "{this} in lower case",
    exp.Upper: "{this} in upper case",
    exp.Trim: "{this} trimmed",
    exp.Length: "the length of {this}",
    exp.DPipe: "{this} followed by {expression}",
    exp.Nullif: "{this} (unless it is {expression})",
    exp.Year: "the year of {this}",
    exp.Quarter: "the quarter of {this}",
    exp.Month: "the month of {this}",
    exp.Day: "the day of the month of {this}",
    exp.Date: "the day of {this}",
    exp.Extract: "the {this} of {expression}",
    exp.DateTrunc: "the {unit} of {this}",
    exp.TimestampTrunc: "the {unit} of {this}",
    exp.TsOrDsToTimestamp: "{this}",
    exp.TsOrDsToDate: "{this}",
    exp.Interval: "{this} {unit}",
    exp.CurrentDate: "today",
    exp.CurrentTimestamp: "now",
    exp.Null: "missing",
    exp.Star: "every column",
    exp.RowNumber: "the position",
    exp.Rank: "the rank",
    exp.DenseRank: "the rank",
    exp.Lag: "the previous {this}",
    exp.Lead: "the next {this}",
    exp.Any: "any of {this}",
    exp.All: "all of {this}",
    exp.Unnest: "the items of {expressions}",
    exp.Filter: "{this} (only where {expression})",
    exp.Where: "{this}",
    exp.Tuple: "{expressions}",
}
# Arguments that say how the engine works, and not what the query means.
_TECHNICAL = frozenset(
    {"typed", "safe", "big_int", "decimals", "input_type_preserved", "unzipped", "alias", "offset"}
)
_PERIODS = {"%Y": "year", "%Y-%m": "month", "%m": "month number", "%Y-%m-%d": "day", "%H": "hour"}
_PATTERN = re.compile(r"(%?)([^%_\\]+)(%?)")
_LIKE = {
    ("%", "%"): ("contains", "does not contain"),
    ("", "%"): ("starts with", "does not start with"),
    ("%", ""): ("ends with", "does not end with"),
    ("", ""): ("is", "is not"),
}


def plain(name: str) -> str:
    """Write `shipping_fee` and `ShippingFee` as words. A name with spaces is kept as it is."""
    return name if " " in name else spaced_at_humps(name).replace("_", " ").strip().lower() or name


class Phraser(ABC):
    def __init__(self, query: ResolvedQuery) -> None:
        self.query = query

    @abstractmethod
    def describe(self, query: exp.Expr) -> str:
        """Word a subquery."""

    def verbatim(self, node: exp.Expr) -> str:
        sql = node.sql(self.query.dialect, comments=False, unsupported_level=ErrorLevel.IGNORE)
        return f"`{sql}`"

    def is_repeated(self, relation: Relation) -> bool:
        """Whether the query reads a table twice over, so that only aliases tell the two apart."""
        node, select = relation.node, relation.node.parent_select
        beside = self.query.relations(select) if select else []
        return any(other.node is not node and other.node.name == node.name for other in beside)

    @singledispatchmethod
    def say(self, node: exp.Expr) -> str:
        if type(node) in _TESTS:
            return self._test(node, denied=False)
        return self._filled(_VALUES.get(type(node)), node)

    @say.register
    def _(self, node: exp.Query) -> str:
        said = self.describe(node)
        return said if isinstance(node.parent, exp.Exists) else f"({said})"

    @say.register
    def _(self, node: exp.Column) -> str:
        if (meant := self.query.meaning(node)) is not node:
            return self.say(meant)
        name = "every column" if node.is_star else plain(node.name)
        owners, beside = self.query.owners(node), next(self.query.visible(node), [])
        if len(owners) != 1:
            return name
        (owner,), is_outer = owners, not any(each.node is owners[0].node for each in beside)
        if not is_outer and sum(self.query.has(other, node.name) for other in beside) < 2:
            return name
        is_aliased = self.is_repeated(owner) or not isinstance(owner.node, exp.Table)
        table = plain(owner.name if is_aliased else owner.node.name)
        if is_outer:
            return f"the {name} of that row of {table}"
        return f"{table}’{'' if table.endswith('s') else 's'} {name}"

    @say.register
    def _(self, node: exp.Literal) -> str:
        if (meant := self.query.meaning(node)) is not node:
            return self.say(meant)
        if isinstance(node.parent, exp.Interval | exp.DateTrunc) and node.arg_key != "expression":
            return node.name.lower()
        return f"“{node.name}”" if node.is_string else node.name

    @say.register
    def _(self, node: exp.Var | exp.Boolean | exp.Identifier) -> str:
        return str(node.this).lower()

    @say.register
    def _(self, node: exp.Paren) -> str:
        inner = self.say(node.this)
        return f"({inner})" if isinstance(node.this, exp.Binary) and node.parent else inner

    @say.register
    def _(self, node: exp.Connector) -> str:
        def side(part: exp.Expr) -> str:
            is_mixed = isinstance(part, exp.Connector) and type(part) is not type(node)
            return f"({self.say(part)})" if is_mixed else self.say(part)

        return f" {node.key} ".join(map(side, node.flatten(unnest=False)))

    @say.register
    def _(self, node: exp.Not) -> str:
        inner = node.this.unnest()
        if type(inner) in (*_TESTS, exp.In, exp.Like, exp.ILike):
            return self._test(inner, denied=True)
        return f"not ({self.say(inner)})"

    @say.register
    def _(self, node: exp.In | exp.Like | exp.ILike) -> str:
        return self._test(node, denied=False)

    @say.register
    def _(self, node: exp.Count) -> str:
        counted = node.this
        if isinstance(counted, exp.Distinct):
            return f"the number of different values of {listed(map(self.say, counted.expressions))}"
        if counted is None or isinstance(counted, exp.Star | exp.Literal):
            return "the number of rows"
        return f"the number of rows that have a value for {self.say(counted)}"

    @say.register
    def _(self, node: exp.Distinct) -> str:
        return f"the different values of {listed(map(self.say, node.expressions))}"

    @say.register
    def _(self, node: exp.Cast) -> str:
        value = self.say(node.this)
        if isinstance(node.this, exp.Literal | exp.DateTrunc | exp.TimestampTrunc):
            return value
        if node.is_type(*exp.DataType.INTEGER_TYPES):
            return f"{value} as a whole number"
        if node.is_type(*exp.DataType.NUMERIC_TYPES):
            return f"{value} as a number"
        return f"the day of {value}" if node.is_type("date") else value

    @say.register
    def _(self, node: exp.Coalesce) -> str:
        others = ", or else ".join(map(self.say, node.expressions))
        return f"{self.say(node.this)} (or {others} where it is missing)"

    @say.register
    def _(self, node: exp.Case | exp.If) -> str:
        is_case = isinstance(node, exp.Case)
        subject = f"{self.say(node.this)} is " if is_case and node.this else ""
        cases = [
            f"{self.say(case.args['true'])} where {subject}{self.say(case.this)}"
            for case in (node.args["ifs"] if is_case else [node])
        ]
        if otherwise := node.args.get("default") or node.args.get("false"):
            cases.append(f"otherwise {self.say(otherwise)}")
        return f"({', '.join(cases)})"

    @say.register
    def _(self, node: exp.TimeToStr) -> str:
        period = _PERIODS.get(node.args["format"].name)
        return f"the {period} of {self.say(node.this)}" if period else self.verbatim(node)

    @say.register
    def _(self, node: exp.Window) -> str:
        if node.args.get("spec") or node.args.get("alias"):
            return self.verbatim(node)
        within = listed(map(self.say, node.args.get("partition_by") or ()))
        order, is_aggregate = node.args.get("order"), type(node.this) in (exp.Sum, exp.Count)
        parts = [self.say(node.this), f"within each {within}" if within else "over all rows"]
        if order:
            parts.append(f"{'running ' * is_aggregate}in order of {self.say(order)}")
        return f"({' '.join(parts)})"

    @say.register
    def _(self, node: exp.Order) -> str:
        keys = (
            self.say(key.this) + " (highest first)" * bool(key.args.get("desc"))
            for key in node.expressions
        )
        return self.verbatim(node) if node.this else ", then ".join(keys)

    def _test(self, node: exp.Expr, *, denied: bool) -> str:
        denied ^= bool(node.args.get("negate"))
        if isinstance(node, exp.In):
            return f"{self.say(node.this)} is {self._among(node, denied)}"
        if isinstance(node, exp.Like | exp.ILike):
            text = node.expression
            if text.is_string and (parts := _PATTERN.fullmatch(text.name)):
                return f"{self.say(node.this)} {_LIKE[parts[1], parts[3]][denied]} “{parts[2]}”"
            verb = "does not match" if denied else "matches"
            return f"{self.say(node.this)} {verb} the pattern {self.say(text)}"
        words = _TESTS[type(node)][denied]
        if any(re.match(r"\d{4}-\d\d", each.name) for each in node.find_all(exp.Literal)):
            words = re.sub("|".join(_OF_DATES), lambda found: _OF_DATES[found[0]], words)
        said = self._filled(words, node)
        return f"not {said}" if denied and said.startswith("`") else said

    def _among(self, node: exp.In, denied: bool) -> str:
        if source := node.args.get("query") or node.args.get("unnest") or node.args.get("field"):
            return f"{'not ' * denied}among {self.say(source)}"
        values = list(map(self.say, node.expressions[:_MOST_VALUES]))
        if more := len(node.expressions[_MOST_VALUES:]):
            values.append(f"{more} more")
        return f"{'none' if denied else 'one'} of {listed(values, 'or')}"

    def _filled(self, words: str | None, node: exp.Expr) -> str:
        """Fill in a phrase, unless it would leave out an argument that the query gives."""
        given = {key: value for key, value in node.args.items() if value not in (None, False, [])}
        slots = set(re.findall(r"{(\w+)}", words or ""))
        unsaid = given.keys() - slots - _TECHNICAL - {"negate"}
        is_shifted = isinstance(node, exp.Lag | exp.Lead) and "offset" in given
        if words is None or unsaid or is_shifted or slots - given.keys():
            return self.verbatim(node)
        said = {key: self._argument(given[key]) for key in slots}
        if isinstance(node, exp.Func) and isinstance(node.this, exp.Binary):
            said["this"] = f"({said['this']})"
        return words.format_map(said)

    def _argument(self, value: exp.Expr | list[exp.Expr]) -> str:
        return listed(map(self.say, value)) if isinstance(value, list) else self.say(value)
