"""A small made-up database, with the words that people would use for its parts."""

import random
import sqlite3
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from leadline.agent.compact.names import plain_name
from leadline.core.tables import Column, ForeignKey, Table

TODAY = date(2025, 6, 18)
EVENT_ROWS = 300

FIRST_NAMES = ("Aisha", "Ben", "Carla", "Dmitri", "Elena", "Farid", "Grace", "Hiro", "Ines", "Tom")
LAST_NAMES = ("Okafor", "Lindqvist", "Moreau", "Tanaka", "Silva", "Novak", "Patel", "Reyes", "Kim")
_FIRM_NAMES = ("Acorn", "Borealis", "Cobalt", "Delta", "Evergreen", "Fulcrum", "Granite", "Helix")
_FIRM_KINDS = ("Ltd", "Group", "Trading", "& Sons", "Labs", "Inc")
_SPARE_COLUMNS = ("notes", "phone", "email", "reference", "postal_code", "address", "comment")

Role = Literal["key", "label", "first", "last", "category", "measure", "date", "closed", "spare"]
_TYPES = {"key": "INTEGER", "measure": "REAL", "date": "DATE", "closed": "DATE"}


@dataclass(eq=False, slots=True)
class EntityField:
    entity: "Entity"
    name: str
    role: Role
    values: Sequence[Any]
    """One for each row."""
    spoken: str = ""
    synonyms: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.spoken = self.spoken or self.name.replace("_", " ")


@dataclass(eq=False, slots=True)
class Entity:
    noun: str
    table: str
    rows: int
    fields: list[EntityField] = field(default_factory=list)
    parents: dict["Entity", EntityField] = field(default_factory=dict)

    def having(self, *roles: Role) -> list[EntityField]:
        return [found for found in self.fields if found.role in roles]

    def add(self, name: str, role: Role, values: Sequence[Any], **words: Any) -> EntityField:
        self.fields.append(EntityField(self, name, role, values, **words))
        return self.fields[-1]

    def lineage(self) -> list["Entity"]:
        """List this entity and all that it refers to, however indirectly."""
        return [self, *(entity for parent in self.parents for entity in parent.lineage())]


@dataclass(frozen=True, slots=True)
class Product:
    """A quantity and a price, and the words for the two multiplied."""

    quantity: EntityField
    price: EntityField
    words: Sequence[str]


@dataclass(frozen=True, slots=True)
class World:
    events: Entity
    product: Product | None = None


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "ch", "x")) else "s")


@cache
def domains() -> dict[str, list[dict[str, Any]]]:
    return tomllib.loads(files(__package__).joinpath("domains.toml").read_text("utf-8"))


def recent_days(count: int, chance: random.Random) -> list[date]:
    return [TODAY - timedelta(int(1300 * chance.random() ** 2)) for _ in range(count)]


class Builder:
    """Makes one world from a domain, as linked tables or as a single wide sheet."""

    def __init__(self, domain: list[dict[str, Any]], chance: random.Random) -> None:
        self._chance = chance
        self._domain = domain
        self._plural_tables = chance.random() < 0.6
        self._bare_keys = chance.random() < 0.4
        self._product: Product | None = None

    def build(self) -> World:
        events = self._entity(self._domain[0])
        if self._domain[0].get("flat") or self._chance.random() < 0.2:
            self._flatten(events)
        return World(events, self._product)

    def _pick(self, spellings: str) -> str:
        return self._chance.choice(spellings.strip().split("|"))

    def _entity(self, spec: dict[str, Any]) -> Entity:
        chance, noun = self._chance, self._pick(spec["noun"])
        label = spec.get("label", "")
        listed = label.split(", ") if "," in label else []
        rows = EVENT_ROWS if spec is self._domain[0] or not label else len(listed) or 9
        entity = Entity(noun.replace("_", " "), plural(noun) if self._plural_tables else noun, rows)
        entity.add("id" if self._bare_keys else f"{noun}_id", "key", range(rows))
        if label:
            self._add_label(entity, label, listed)
        for wanted in spec.get("refs", ()):
            parent = self._entity(
                next(s for s in self._domain if s["noun"].split("|")[0] == wanted)
            )
            keys = [chance.randrange(parent.rows - 1) for _ in range(rows)]
            entity.parents[parent] = entity.add(f"{plain_name(parent.noun)}_id", "key", keys)
        if "date" in spec:
            days = recent_days(rows, chance)
            entity.add(self._pick(spec["date"]), "date", list(map(str, days)))
            if "closed" in spec and chance.random() < 0.6:
                ends = [chance.choice([None, *[str(day + timedelta(3))] * 5]) for day in days]
                entity.add(self._pick(spec["closed"]), "closed", ends)
        for category in spec.get("categories", ()):
            names, values = category.split(": ")
            entity.add(self._pick(names), "category", chance.choices(values.split(", "), k=rows))
        if "product" in spec:
            quantity, price = (self._measure(entity, part) for part in spec["product"].split(" * "))
            self._product = Product(quantity, price, price.synonyms)
            price.synonyms = ["price"] if "price" in price.name else []
        for measure in spec.get("measures", ()):
            self._measure(entity, measure)
        for name in chance.sample(_SPARE_COLUMNS, chance.randrange(3)):
            entity.add(name, "spare", [None] * rows)
        return entity

    def _measure(self, entity: Entity, spec: str) -> EntityField:
        names, _, synonyms = spec.partition(": ")
        top = self._chance.choice([10, 60, 500, 5000])
        values = [self._chance.randint(1, top) for _ in range(entity.rows)]
        words = synonyms.split(", ") if synonyms else []
        return entity.add(self._pick(names), "measure", values, synonyms=words)

    def _add_label(self, entity: Entity, kind: str, listed: list[str]) -> None:
        pools = (FIRST_NAMES, LAST_NAMES) if kind == "person" else (_FIRM_NAMES, _FIRM_KINDS)
        firsts, lasts = (self._chance.choices(pool, k=entity.rows) for pool in pools)
        if kind == "person" and self._chance.random() < 0.5:
            entity.add("first_name", "first", firsts)
            entity.add("last_name", "last", lasts)
            return
        name = self._pick(f"name|name|{plain_name(entity.noun)}_name" + "|title" * bool(listed))
        labels = listed or [f"{first} {last}" for first, last in zip(firsts, lasts, strict=True)]
        entity.add(name, "label", labels, spoken=entity.noun)

    def _flatten(self, entity: Entity) -> None:
        for parent, link in entity.parents.items():
            self._flatten(parent)
            entity.fields.remove(link)
            if labels := parent.having("label", "first", "last"):
                names = [" ".join(part.values[row] for part in labels) for row in link.values]
                column = plain_name(parent.noun) + self._pick("||_name")
                entity.add(column, "category", names, spoken=parent.noun)
            for moved in parent.having("category", "date"):
                values = [moved.values[row] for row in link.values]
                entity.add(moved.name, moved.role, values, spoken=moved.spoken)
        entity.parents = {}
        self._chance.shuffle(entity.fields)
        if entity.rows == EVENT_ROWS and self._chance.random() < 0.4:
            entity.table = self._pick(f"sheet1|data|export|report|{entity.table}_2025")
        if self._chance.random() < 0.5:
            entity.fields = [kept for kept in entity.fields if kept.role != "key"]


def load(entities: Sequence[Entity], database: sqlite3.Connection) -> list[Table]:
    """Create the entities' tables, and describe them."""
    tables = []
    for entity in entities:
        columns = tuple(Column(one.name, _TYPES.get(one.role, "TEXT")) for one in entity.fields)
        declared = ", ".join(f'"{column.name}" {column.type}' for column in columns)
        database.execute(f'CREATE TABLE "{entity.table}" ({declared})')
        database.executemany(
            f'INSERT INTO "{entity.table}" VALUES ({", ".join("?" * len(columns))})',
            zip(*(one.values for one in entity.fields), strict=True),
        )
        keys = tuple(
            ForeignKey((link.name,), parent.table, (parent.fields[0].name,))
            for parent, link in entity.parents.items()
        )
        tables.append(Table(entity.table, columns, foreign_keys=keys))
    return tables
