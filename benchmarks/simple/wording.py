"""Puts a query into words, from one file of model-written templates.

A template is used only where the query fills all its slots. `[a|b]` stands for either text.
"""

import random
import re
import tomllib
from pathlib import Path
from string import Formatter

from benchmarks.simple.queries import Filter, Query, Unsuitable
from benchmarks.simple.tables import Column, plural

_PLACES = {"country": "from", "hometown": "from"} | dict.fromkeys(
    ("city", "continent", "district", "region", "state"), "in"
)
_NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five", 10: "ten"}


class Wording:
    def __init__(self, name: str, chance: random.Random) -> None:
        self._templates = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
        self._chance = chance

    def question(self, query: Query) -> str:
        if query.limit:
            shape = ("top_group" if query.by else "top_row") + "s" * (query.limit > 1)
        else:
            shape = {"": "list", "count": "count"}.get(query.aggregate, "figure")
            shape += "_by" * bool(query.by)
        return self._typed(self._fill("questions", shape, self._slots(query)))

    def follow_up(self, kind: str, query: Query) -> str:
        """Word what `query` changes. A filter that it adds or exchanges is its last."""
        slots = self._slots(query)
        if query.filters:
            slots |= self._filter_slots(query.filters[-1], query)
        return self._typed(self._fill("follow_ups", kind, slots))

    def _slots(self, query: Query) -> dict[str, str]:
        table, things = query.table, plural(query.table.thing)
        filters = [self._filter_slots(each, query) for each in query.filters]
        # A place comes straight after the noun, and needs no "and".
        places = [each["place"] for each in filters if "place" in each][:1]
        if places and self._chance.random() < 0.6:
            clauses = [each["clause"] for each in filters if each.get("place") != places[0]]
        else:
            places, clauses = [], [each["clause"] for each in filters]
        if len(clauses) > 1:
            clauses = ["with " + " and ".join(each["have"] for each in filters)]
        chosen = " ".join([*places, *clauses])
        slots = {"rows": f"{things} {chosen}", "row": f"{table.thing} {chosen}"}
        if filters:
            slots["some"], slots["one_of_some"] = things, table.thing
            slots["have"] = " and ".join(each["have"] for each in filters)
            slots["terms"] = " and ".join(each["terms"] for each in filters)
        else:
            slots |= {"things": things, "thing": table.thing}
            if not table.thing.endswith(" record"):
                slots["table"] = table.name
        if table.label:
            label = "name" if table.label.said == table.thing else table.label.said
            slots |= {"label": label, "labels": plural(label)}
            if label != "last name":
                slots["named"] = ""
        if query.measure:
            slots["measure"] = query.measure.said
        if query.aggregate:
            slots["aggregate"] = self._fill("words", query.aggregate, {})
            slots["noun"] = self._fill("words", f"{query.aggregate}_noun", {})
            slots[query.aggregate] = ""
        if query.by:
            slots |= {"group": query.by.said, "groups": plural(query.by.said)}
        if query.limit:
            direction = "descending" if query.descending else "ascending"
            slots |= {direction: "", "most": self._fill("words", direction, {})}
            slots["n"] = self._chance.choice([str(query.limit)] * 2 + [_NUMBERS.get(query.limit)])
        return slots

    def _filter_slots(self, chosen: Filter, query: Query) -> dict[str, str]:
        column, value = chosen.column, chosen.value
        slots = {"column": column.said, "a_column": _with_article(column), "value": str(value)}
        slots["is"] = "is" if slots["a_column"] != column.said else "are"
        if isinstance(value, str):
            kind = "text"
            # Bare, a short code such as IN or OR reads as a word of the question.
            if len(value) <= 3 or self._chance.random() < 0.2:
                slots["value"] = self._chance.choice(["'{}'", '"{}"']).format(value)
            elif sum(value in each.values for each in query.table.categories) == 1:
                slots["alone"] = value
                if column.said in _PLACES:
                    slots["place"] = f"{_PLACES[column.said]} {value}"
        else:
            kind = "number"
            if value >= 10_000 and self._chance.random() < 0.4:
                slots["value"] = f"{value:,}"
            slots["sign"] = chosen.operator
            slots["compared"] = self._fill("words", chosen.operator, {})
        forms = ("clause", "have", "terms")
        return slots | {form: self._fill(f"{kind}_filters", form, slots) for form in forms}

    def _fill(self, section: str, key: str, slots: dict[str, str]) -> str:
        usable = [
            template
            for template in self._templates[section][key]
            if all(slot in slots for _, slot, _, _ in Formatter().parse(template) if slot)
        ]
        if not usable:
            raise Unsuitable
        template = re.sub(
            r"\[(.*?)]",
            lambda choice: self._chance.choice(choice[1].split("|")),
            self._chance.choice(usable),
        )
        return template.format_map(slots)

    def _typed(self, text: str) -> str:
        """Tidy the spaces, and at times drop the capitals or the closing mark."""
        text = re.sub(r" (?=[?.,:])", "", " ".join(text.split()))
        if re.search(r"\b(\w+) \1\b|\bnumber of num|total.*total", text, re.I):
            raise Unsuitable
        if self._chance.random() < 0.3:
            is_quoted = "'" in text or '"' in text
            text = text[0].lower() + text[1:] if is_quoted else text.lower()
        return text.rstrip("?.") if self._chance.random() < 0.3 else text


def _with_article(column: Column) -> str:
    if re.search(r"[^su]s$", column.said) and " of " not in column.said:
        return column.said
    return f"{'an' if column.said[0] in 'aeio' else 'a'} {column.said}"
