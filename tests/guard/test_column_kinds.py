import pyarrow as pa
import pytest

from leadline.core.tables import Column

TYPES = {
    "integer": "INT; UNSIGNED BIG INT; int(11) unsigned; bigserial; UHUGEINT; INT64; NUMBER(38,0); "
    "numeric(10); Nullable(UInt8); Decimal64(0); SimpleAggregateFunction(sum, UInt64)",
    "decimal": "NUMERIC; decimal(10, 2); NUMBER(12,2); BIGNUMERIC; money; Nullable(Decimal64(2))",
    "float": "double precision; REAL; FLOAT64; float8; Float32",
    "text": "character varying(20); NATIVE CHARACTER(70); longtext; STRING; enum('int','date'); "
    "LowCardinality(Nullable(String)); FixedString(2); Enum8('a[]' = 1); citext",
    "date": "DATE; Date32",
    "timestamp": "timestamp(3) with time zone; DATETIME; TIMESTAMP_NTZ(9); DateTime64(3, 'UTC')",
    "time": "time without time zone; TIMETZ",
    "interval": "interval; interval year to month; IntervalDay",
    "boolean": "BOOLEAN; Bool",
    "binary": "bytea; BLOB; varbinary(16); BYTES",
    "nested": "integer[]; DOUBLE[3]; STRUCT(a INT); ARRAY<DATE>; row(a date); jsonb; VARIANT; "
    "Map(String, UInt8); numeric(10,2)[]",
    "geometry": "point; GEOGRAPHY; multipolygon",
    "unknown": "; uuid; int4range; daterange; RANGE<DATE>; inet; appointment_status",
}
ARROW = {
    "integer": [pa.uint16(), pa.decimal128(38, 0)],
    "decimal": [pa.decimal256(50, 2)],
    "float": [pa.float16(), pa.float64()],
    "text": [pa.large_string(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())],
    "date": [pa.date32()],
    "timestamp": [pa.timestamp("us", "UTC")],
    "time": [pa.time64("us")],
    "interval": [pa.duration("s"), pa.month_day_nano_interval()],
    "binary": [pa.binary(16), pa.large_binary()],
    "nested": [pa.list_(pa.int8(), 3), pa.struct({"a": pa.int8()})],
}


@pytest.mark.parametrize("kind", TYPES)
def test_each_engines_type_names_have_the_right_kind(kind):
    names = [*TYPES[kind].split("; "), *map(str, ARROW.get(kind, ()))]

    assert {name: Column("c", name).kind for name in names} == dict.fromkeys(names, kind)
