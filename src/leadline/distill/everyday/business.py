"""Questions about a world of events: sales, visits, shipments and their like."""

import random
import re
from collections.abc import Callable

from leadline.agent.compact.names import plain_name
from leadline.distill.everyday.phrases import Part, literal, period, time_unit, top_count
from leadline.distill.everyday.world import Entity, EntityField, Role, World, plural

_SHOW = "[Show|Show me|List|Give me|What is|What's|Find|I need|||]"
_LIST = "[List|Show|Show me|Which are|Give me|Find]"
_PER = "[by|by|per|for each|in each|broken down by]"
_ADVERBS = {"day": "daily", "weekday": "", "[weekday|day of the week]": ""}
_QUALIFIED = re.compile(r"\{(\w+)\}\.")


class Asker:
    """Draws questions. A choice that the world cannot offer raises IndexError."""

    def __init__(self, world: World, chance: random.Random) -> None:
        self._world, self._chance = world, chance
        self._events = world.events
        self._things = plural(world.events.noun)
        self._used: set[EntityField] = set()

    def ask(self) -> Part:
        self._used = set()
        shapes: dict[Callable[[], Part], int] = {
            self._figure: 16,
            self._by_group: 12,
            self._over_time: 12,
            self._top_groups: 10,
            self._best_group: 10,
            self._best_time: 4,
            self._shares: 4,
            self._share_of_one: 4,
            self._two_ways: 2,
            self._threshold: 3,
            self._comparison: 2,
            self._listing: 3,
            self._extreme_rows: 4,
            self._distinct: 4,
            self._members: 5,
            self._absent: 2,
            self._closing: 3,
            self._running: 1,
        }
        return self._chance.choices(list(shapes), list(shapes.values()))[0]()

    def _field(self, *roles: Role, of: Entity | None = None) -> EntityField:
        """Choose a field that the question has not used yet."""
        entities = [of] if of else self._events.lineage()
        fields = [one for entity in entities for one in entity.having(*roles)]
        chosen = self._chance.choice([one for one in fields if one not in self._used])
        self._used.add(chosen)
        return chosen

    def _date(self) -> str:
        return _column(next(one for e in self._events.lineage() for one in e.having("date")))

    def _query(self, outputs: str, rest: str = "", start: Entity | None = None) -> str:
        """Join the tables that the columns come from. The bridges between them go unsaid."""
        start = start or self._events
        tables = list(dict.fromkeys([start.table, *_QUALIFIED.findall(f"{outputs} {rest}")]))
        sql = f"select {outputs} from {' join '.join(map(plain_name, tables))} {rest}"
        qualify = (lambda table: f"{plain_name(table[1])}.") if tables[1:] else (lambda table: "")
        return " ".join(_QUALIFIED.sub(qualify, sql).split())

    def _amount(self) -> Part:
        """Something to add up."""
        product = self._world.product
        if product and self._chance.random() < 0.7:
            sql = f"{_column(product.quantity)} * {_column(product.price)}"
            return Part(self._chance.choice([product.words[0], *product.words]), sql)
        measure = (
            product.quantity
            if product
            else self._chance.choice(self._measures()[:1] * 2 + self._measures())
        )
        self._used.add(measure)
        return Part(self._chance.choice([measure.spoken, *measure.synonyms]), _column(measure))

    def _measures(self) -> list[EntityField]:
        return self._events.having("measure")

    def _metric(self) -> Part:
        draw = self._chance.random()
        if draw < 0.22:
            return Part(f"[number of|number of|count of] {self._things}", "count(*)")
        if draw < 0.78:
            amount = self._amount()
            return Part(f"[total|total|] {amount.words}", f"sum({amount.sql})")
        if draw < 0.82 and self._world.product:
            amount = self._amount()
            return Part(f"average {amount.words} per {self._events.noun}", f"avg({amount.sql})")
        measure = self._field("measure", of=self._events)
        words, function = self._chance.choice(
            [("[average|average|mean]", "avg")] * 4
            + [("[highest|largest|maximum]", "max"), ("[lowest|smallest|minimum]", "min")]
        )
        return Part(f"{words} {measure.spoken}", f"{function}({_column(measure)})")

    def _group(self, of: Entity | None = None) -> Part:
        chosen = self._field("category", "label", "first", of=of)
        if chosen.role == "first":
            return Part(chosen.entity.noun, ", ".join(map(_column, _labels(chosen.entity))))
        return Part(chosen.spoken, _column(chosen))

    def _equality(self, of: Entity | None = None) -> Part:
        chosen = self._field("category", "category", "label", "first", of=of)
        fields = _labels(chosen.entity) if chosen.role == "first" else [chosen]
        row = self._chance.randrange(chosen.entity.rows)
        value = " ".join(one.values[row] for one in fields)
        noun = chosen.entity.noun if chosen.role == "first" else chosen.spoken
        said = f"[{value}|{value}|{value}|{value.lower()}|'{value}'|\"{value}\"]"
        sql = " and ".join(f"{_column(one)} = {literal(one.values[row])}" for one in fields)
        if chosen.role == "category" and self._chance.random() < 0.07:
            return Part(f"[excluding|outside|except for] {said}", sql.replace(" = ", " != "))
        wordings = f"[for|for|in|from] {said}|[for|in] the {said} {noun}|[for|with] {noun} {said}"
        return Part(f"[for {said}|{wordings}]", sql)

    def _bound(self, value: float) -> Part:
        words, sign = self._chance.choice(
            [
                ("[over|above|more than|greater than]", ">"),
                ("[over|more than]", ">"),
                ("[under|below|less than]", "<"),
                ("at least", ">="),
            ]
        )
        number = int(float(f"{value:.1g}"))
        return Part(f"{words} [{number}|{number:,}]", f"{sign} {number}")

    def _filters(self, *, dated: float = 0.35, named: float = 0.25) -> Part:
        parts = [self._equality() for odds in (named, named / 5) if self._chance.random() < odds]
        if self._chance.random() < 0.07:
            measure = self._field("measure", of=self._events)
            bound = self._bound(self._chance.choice(measure.values))
            sql = f"{_column(measure)} {bound.sql}"
            parts.append(Part(f"with [a|] {measure.spoken} {bound.words}", sql))
        if self._chance.random() < dated:
            parts.append(period(self._date(), self._chance))
        where = " and ".join(part.sql for part in parts)
        return Part(" ".join(part.words for part in parts), where and f"where {where}")

    def _figure(self) -> Part:
        metric, only = self._metric(), self._filters(dated=0.6, named=0.55)
        words = f"[What is the|What was the|What were our|{_SHOW} the|] {metric.words} {only.words}"
        if metric.sql == "count(*)":
            words = f"How many {self._things} [were there|did we have|are there|] {only.words}"
        elif metric.sql.startswith("sum") and self._chance.random() < 0.4:
            subject = metric.words.split("] ", 1)[1]
            many = "many" if subject.endswith("s") else "much"
            words = f"How {many} {subject} [did we have|was there|in total|] {only.words}"
        return Part(f"{words}[?|?|]", self._query(metric.sql, only.sql))

    def _by_group(self) -> Part:
        metric, group, only = self._metric(), self._group(), self._filters(dated=0.25, named=0.12)
        words, outputs, order = f"{_SHOW} [the|] {metric.words}", metric.sql, Part("", "")
        if metric.sql == "count(*)":
            words = f"[How many {self._things} [are there|do we have|]|{words}]"
        elif self._chance.random() < 0.15:
            words, outputs = f"{words} and number of {self._things}", f"{outputs}, count(*)"
        if self._chance.random() < 0.15:
            sql = f"order by {metric.sql} desc"
            order = Part(", [highest first|largest first|from most to least]", sql)
        return Part(
            f"{words} {_PER} {group.words} {only.words}{order.words}",
            self._query(f"{group.sql}, {outputs}", f"{only.sql} group by {group.sql} {order.sql}"),
        )

    def _over_time(self) -> Part:
        metric, only = self._metric(), self._filters(dated=0.45, named=0.2)
        unit = time_unit(self._date(), self._chance)
        words = f"{_SHOW} [the|] {metric.words} [by|per|for each|each] {unit.words}"
        if metric.sql == "count(*)":
            words = (
                f"[How many {self._things} [were there|] [per|each|in each] {unit.words}|{words}]"
            )
        elif adverb := _ADVERBS.get(unit.words, f"{unit.words}ly"):
            words = f"[{words}|{words}|{_SHOW} {adverb} {metric.words} [|trend]]"
        sql = self._query(f"{unit.sql}, {metric.sql}", f"{only.sql} group by 1 order by 1")
        return Part(f"{words} {only.words}", sql)

    def _ranked(self, group: Part, metric: Part, only: Part, tail: str) -> str:
        keys = "1" if "(" in group.sql else group.sql
        rest = f"{only.sql} group by {keys} order by {metric.sql} {tail}"
        return self._query(
            group.sql if tail.endswith("limit 1") else f"{group.sql}, {metric.sql}", rest
        )

    def _most(self, metric: Part, *, is_high: bool) -> str:
        """Word a superlative, as in `the most visits` or `the lowest total cost`."""
        if metric.sql == "count(*)":
            return f"the {'most' if is_high else '[fewest|least]'} {self._things}"
        if metric.sql.startswith(("min", "max")):
            raise IndexError
        extreme = "[highest|largest|biggest]" if is_high else "[lowest|smallest]"
        if metric.sql.startswith("sum") and self._chance.random() < 0.5:
            return f"the {'most' if is_high else 'least'} {metric.words.split('] ', 1)[1]}"
        return f"the {extreme} {metric.words}"

    def _top_groups(self) -> Part:
        metric, group, only = self._metric(), self._group(), self._filters(dated=0.3, named=0.12)
        count, is_high = top_count(self._chance), self._chance.random() < 0.88
        many, most = plural(group.words), self._most(metric, is_high=is_high)
        top = f"{'top' if is_high else 'bottom'} {count.words} {many} by {metric.words}"
        words = (
            f"[{top}|[What are|Who are|Show|List] [the|our] {top}"
            f"|Which {count.words} {many} [have|had|generated|brought in] {most}"
            f"|{_LIST} the {count.words} {many} with {most}]"
        )
        tail = f"{'desc' * is_high} limit {count.sql}"
        return Part(f"{words} {only.words}[?|]", self._ranked(group, metric, only, tail))

    def _best(self, group: Part, only: Part) -> Part:
        metric, is_high = self._metric(), self._chance.random() < 0.8
        most = self._most(metric, is_high=is_high)
        if is_high and metric.sql.startswith("sum") and self._chance.random() < 0.2:
            most = self._by_verb(metric) or most
        verb = "[has|had|had|made|generated|saw]" if most.startswith("the") else ""
        words = f"[Which|Which|What] {group.words} {verb} {most} {only.words}?"
        return Part(words, self._ranked(group, metric, only, f"{'desc' * is_high} limit 1"))

    def _by_verb(self, metric: Part) -> str:
        product = self._world.product
        if product and metric.sql == f"sum({_column(product.quantity)})":
            return f"sold the most {product.quantity.spoken}"
        is_money = re.search("revenue|sales|spend|cost|income|money", metric.words)
        return "[spent|earned|brought in|paid] the most [money|]" if is_money else ""

    def _best_group(self) -> Part:
        return self._best(self._group(), self._filters(dated=0.3, named=0.15))

    def _best_time(self) -> Part:
        return self._best(time_unit(self._date(), self._chance), self._filters(named=0.15))

    def _shares(self) -> Part:
        amount, group, only = self._amount(), self._group(), self._filters(dated=0.2, named=0)
        words, total = self._chance.choice(
            [(amount.words, f"sum({amount.sql})")] * 2 + [(self._things, "count(*)")]
        )
        share = "[share|percentage|percent|proportion]"
        return Part(
            f"[{_SHOW} [the|] {share} of [total|] {words} {_PER} {group.words}"
            f"|What {share} of {words} [comes from|is in|belongs to] each {group.words}"
            f"|{_SHOW} each {group.words}'s share of {words}] {only.words}",
            self._query(f"{group.sql}, share({total})", f"{only.sql} group by {group.sql}"),
        )

    def _share_of_one(self) -> Part:
        test, only = self._equality(), self._filters(dated=0.2, named=0)
        words, arguments = self._things, test.sql
        if self._chance.random() < 0.55:
            amount = self._amount()
            words, arguments = f"[total|] {amount.words}", f"{test.sql}, {amount.sql}"
        return Part(
            f"What [share|percentage|percent|fraction] of {words} {only.words} "
            f"[is|was|were|came] {test.words}?",
            self._query(f"percent({arguments})", only.sql),
        )

    def _two_ways(self) -> Part:
        metric, first = self._metric(), self._group()
        by_time = self._chance.random() < 0.6
        second = time_unit(self._date(), self._chance) if by_time else self._group()
        keys = f"{first.sql}, {second.sql}"
        return Part(
            f"{_SHOW} {metric.words} {_PER} {first.words} [and|and by|per] {second.words}",
            self._query(f"{keys}, {metric.sql}", f"group by {keys}"),
        )

    def _threshold(self) -> Part:
        group, amount = self._group(), self._amount()
        if self._chance.random() < 0.4:
            bound = self._bound(self._chance.randint(5, 60))
            words, total = f"{bound.words} {self._things}", "count(*)"
        else:
            bound = self._bound(self._chance.randint(200, 50_000))
            words = f"[total {amount.words} {bound.words}|{bound.words} in {amount.words}]"
            total = f"sum({amount.sql})"
        return Part(
            f"Which {plural(group.words)} [have|had] {words}?",
            self._query(group.sql, f"group by {group.sql} having {total} {bound.sql}"),
        )

    def _comparison(self) -> Part:
        metric = self._metric()
        if self._chance.random() < 0.4:
            year = self._chance.randint(2022, 2024)
            key, values = f"year({self._date()})", [str(year), str(year + 1)]
            listed = ", ".join(values)
        else:
            chosen = self._field("category")
            key, values = _column(chosen), self._chance.choices(chosen.values, k=2)
            listed = ", ".join(map(literal, values))
        if values[0] == values[1]:
            raise IndexError
        return Part(
            f"Compare [the|] {metric.words} [in|for|of] {values[0]} [and|vs|with] {values[1]}",
            self._query(f"{key}, {metric.sql}", f"where {key} in ({listed}) group by 1"),
        )

    def _listing(self) -> Part:
        only = self._filters(dated=0.5, named=0.7)
        sql = self._query(f"{{{self._events.table}}}.*", only.sql)
        return Part(f"{_LIST} [all|the|all the] {self._things} {only.words}", sql)

    def _extreme_rows(self) -> Part:
        count, only = top_count(self._chance), self._filters(dated=0, named=0.3)
        everything, noun = f"{{{self._events.table}}}.*", self._events.noun
        draw = self._chance.random()
        if draw < 0.35:
            words, function = self._chance.choice(
                [("[first|earliest]", "min"), ("[last|latest|most recent]", "max")]
            )
            sql = self._query(f"{function}({self._date()})", only.sql)
            return Part(f"[When was|What is the date of] the {words} {noun} {only.words}?", sql)
        if draw < 0.6:
            words, key = f"{count.words} [latest|most recent|newest] {self._things}", self._date()
        else:
            amount = self._amount()
            words = f"{count.words} [largest|biggest] {self._things} by {amount.words}"
            key = amount.sql
        rest = f"{only.sql} order by {key} desc limit {count.sql}"
        return Part(f"{_LIST} the {words} {only.words}", self._query(everything, rest))

    def _distinct(self) -> Part:
        only = self._filters(dated=0.3, named=0.2)
        chosen = self._field("category", "label") if only.sql else self._field("category")
        many = plural(chosen.spoken)
        start = None if only.sql else chosen.entity
        if self._chance.random() < 0.4:
            sql = self._query(f"distinct {_column(chosen)}", only.sql, start)
            verb = f"had {self._things}" if only.sql else "[are there|do we have]"
            return Part(f"[Which|What] {many} {verb} {only.words}?", sql)
        verb = f"had {self._things}" if only.sql else "are there"
        sql = self._query(f"count(distinct {_column(chosen)})", only.sql, start)
        return Part(f"How many [different|distinct|unique|] {many} {verb} {only.words}?", sql)

    def _members(self) -> Part:
        """Ask about the things that events refer to, leaving the events out."""
        entity = self._chance.choice([e for e in self._events.lineage()[1:] if _labels(e)])
        self._used.update(_labels(entity))
        source = self._chance.choice(entity.lineage())
        many, names = plural(entity.noun), ", ".join(map(_column, _labels(entity)))
        draw = self._chance.random()
        if draw < 0.55:
            test = self._equality(source)
            words, outputs = self._chance.choice(
                [
                    (f"How many {many} [are there|do we have|are]", "count(*)"),
                    (f"{_LIST} the {many}", names),
                ]
            )
            return Part(f"{words} {test.words}", self._query(outputs, f"where {test.sql}", entity))
        group = self._group(source)
        if draw < 0.8:
            sql = self._query(f"{group.sql}, count(*)", f"group by {group.sql}", entity)
            return Part(f"[How many|Number of] {many} {_PER} {group.words}[?|]", sql)
        sql = self._query(group.sql, f"group by {group.sql} order by count(*) desc limit 1", entity)
        return Part(f"Which {group.words} has the most {many}?", sql)

    def _absent(self) -> Part:
        pairs = [(e, parent) for e in self._events.lineage() for parent in e.parents]
        child, parent = self._chance.choice([pair for pair in pairs if _labels(pair[1])])
        used = f"select {child.parents[parent].name} from {plain_name(child.table)}"
        words, outputs = self._chance.choice(
            [("Which", ", ".join(map(_column, _labels(parent)))), ("How many", "count(*)")]
        )
        return Part(
            f"{words} {plural(parent.noun)} [have no|never had any|are without] "
            f"{plural(child.noun)}?",
            self._query(outputs, f"where {_column(parent.fields[0])} not in ({used})", parent),
        )

    def _closing(self) -> Part:
        closed, opened = self._field("closed"), self._field("date")
        if self._chance.random() < 0.4:
            return Part(
                f"How many {self._things} [have no|are missing the|have an empty] {closed.spoken}?",
                self._query("count(*)", f"where {_column(closed)} is null"),
            )
        words = f"average [number of days|days|time] from {opened.spoken} to {closed.spoken}"
        mean = f"avg(days({_column(opened)}, {_column(closed)}))"
        if self._chance.random() < 0.5:
            return Part(f"{_SHOW} the {words}", self._query(mean))
        group = self._group()
        sql = self._query(f"{group.sql}, {mean}", f"group by {group.sql}")
        return Part(f"{words} {_PER} {group.words}", sql)

    def _running(self) -> Part:
        amount, month = self._amount(), f"month({self._date()})"
        return Part(
            f"{_SHOW} [cumulative|the running total of] {amount.words} by month",
            self._query(f"{month}, running(sum({amount.sql}), {month})", "group by 1 order by 1"),
        )


def _column(field: EntityField) -> str:
    """Write a column with its table in braces, to be kept only if the query has a join."""
    return f"{{{field.entity.table}}}.{plain_name(field.name)}"


def _labels(entity: Entity) -> list[EntityField]:
    return entity.having("label", "first", "last")
