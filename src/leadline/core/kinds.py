"""What a column holds, read from the name that its engine, or Arrow, gives its type."""

import re
from enum import StrEnum
from functools import lru_cache


class ColumnKind(StrEnum):
    INTEGER = "integer"
    """Whole numbers, which includes a decimal type with no places, such as NUMBER(38, 0)."""
    DECIMAL = "decimal"
    FLOAT = "float"
    TEXT = "text"
    DATE = "date"
    TIMESTAMP = "timestamp"
    TIME = "time"
    """A time of day."""
    INTERVAL = "interval"
    BOOLEAN = "boolean"
    BINARY = "binary"
    NESTED = "nested"
    """A list, struct, map or document, such as JSON."""
    GEOMETRY = "geometry"
    UNKNOWN = "unknown"
    """No declared type, or one like none of these, such as a UUID or a range."""

    @property
    def is_number(self) -> bool:
        return self in (ColumnKind.INTEGER, ColumnKind.DECIMAL, ColumnKind.FLOAT)

    @property
    def has_date(self) -> bool:
        return self in (ColumnKind.DATE, ColumnKind.TIMESTAMP)

    @property
    def is_temporal(self) -> bool:
        return self.has_date or self is ColumnKind.TIME

    @property
    def is_bulky(self) -> bool:
        """Whether a value may be large, and makes no sense as an example or a label."""
        return self in (ColumnKind.BINARY, ColumnKind.NESTED, ColumnKind.GEOMETRY)


_WORDS = {
    ColumnKind.INTEGER: r"u?(tiny|small|medium|big|huge|byte|var)?int(eger)?\d*"
    r"|(small|big)?serial\d?|long|short|byte|year|bignum",
    ColumnKind.DECIMAL: r"(big)?(decimal|numeric)\d*|dec|number|fixed|(small)?money|decfloat",
    ColumnKind.FLOAT: r"(b|half|binary_)?float\d*|(binary_)?double|real",
    ColumnKind.TEXT: r"(n|bp)?(var)?char(acter)?2?|(tiny|medium|long|ci|n)?text|n?clob|name|set"
    r"|(large_|fixed)?(string|utf8)(_view)?|str|enum\d*",
    ColumnKind.DATE: r"date\d*",
    ColumnKind.TIMESTAMP: r"timestamp\w*|(small)?datetime(\d*|offset)",
    ColumnKind.TIME: r"time(\d*|tz|_ns)",
    ColumnKind.INTERVAL: r"interval\w*|\w+_interval|duration",
    ColumnKind.BOOLEAN: r"bool(ean)?|logical",
    ColumnKind.BINARY: r"(tiny|medium|long)?blob|(var|large_|fixed_size_)?binary(_view)?|byte[as]",
    ColumnKind.NESTED: r"array|(large_|fixed_size_)?list(_view)?|struct|row|record|tuple|nested|map"
    r"|hstore|jsonb?|variant|object|dynamic|xml|(dense_|sparse_)?union|vector",
    ColumnKind.GEOMETRY: r"(spherical)?geography|geom(etry)?(collection)?|ring"
    r"|(multi)?(point|linestring|polygon)",
}
_WRAPPER = re.compile(
    r"(nullable|lowcardinality)\(|simpleaggregatefunction\(\w+, *|dictionary<values="
)
_LIST = re.compile(r"(\[\d*\]| array)$")
_NO_PLACES = re.compile(r"[a-z]+\s*\(\s*\d+\s*\)|\w+\s*\((\s*\d+\s*,)?\s*0\s*\)")


@lru_cache(maxsize=4096)
def kind_of_type(declared: str) -> ColumnKind:
    text = declared.strip().lower()
    while wrapper := _WRAPPER.match(text):
        text = text[wrapper.end() :]
    # Arrow spells a width as fixed_size_binary[16].
    if _LIST.search(text) and not text.startswith("fixed_size_binary"):
        return ColumnKind.NESTED
    # What stands in brackets, such as an enum's labels or a struct's fields, may spell any type.
    words = re.findall(r"\w+", re.split(r"[(<\[,]", text)[0])
    for word in words:
        for kind, pattern in _WORDS.items():
            if re.fullmatch(pattern, word):
                whole = kind is ColumnKind.DECIMAL and _NO_PLACES.match(text)
                return ColumnKind.INTEGER if whole else kind
    return ColumnKind.UNKNOWN
