"""From a clickhouse:// URL to the driver's arguments, and the settings that queries run under."""

import os
from collections.abc import Collection
from typing import Any

from sqlglot import exp

from leadline.core.errors import BadInput
from leadline.sources.servers.address import Address

OPTIONS = (
    "access_token",
    "ca_cert",
    "client_cert",
    "client_cert_key",
    "secure",
    "timezone",
    "verify",
)

# A profile may set these to `break` or `any`, which cuts a result short in silence.
_WHOLE_RESULTS = {
    f"{step}_overflow_mode": "throw"
    for step in ("distinct", "group_by", "join", "read", "result", "set", "sort", "timeout")
} | {"limit": "0", "offset": "0", "skip_unavailable_shards": "0"}

MEANINGS = _WHOLE_RESULTS | {
    # Where SQL has NULL, ClickHouse would give 0 or ''.
    "join_use_nulls": "1",
    "group_by_use_nulls": "1",
    "aggregate_functions_null_for_empty": "1",
    "cast_keep_nullable": "1",
    # Rows that have been replaced or collapsed stay on disk until their parts are merged.
    "final": "1",
    # A star must stand for the columns that the guard has checked.
    "asterisk_include_alias_columns": "1",
    "asterisk_include_materialized_columns": "1",
    "union_default_mode": "DISTINCT",
    "except_default_mode": "DISTINCT",
    "intersect_default_mode": "DISTINCT",
}
"""The settings that decide what a query means."""

LOCKS = {
    "allow_ddl": "0",
    "allow_introspection_functions": "0",
    "stream_like_engine_allow_direct_select": "0",
    "readonly": "1",
}

_TLS_PORTS = (443, 8443)


def connect_arguments(address: Address) -> dict[str, Any]:
    """Use TLS wherever the URL suggests it, and never send a token without it."""
    options = address.options
    host = address.host or os.environ.get("CLICKHOUSE_HOST", "localhost")
    needs_tls = bool(options.keys() & {"access_token", "ca_cert", "client_cert", "verify"})
    suggests_tls = needs_tls or address.port in _TLS_PORTS or host.endswith(".clickhouse.cloud")
    secure = _flag(address, "secure", default=suggests_tls)
    if needs_tls and not secure:
        raise BadInput(
            "The URL has a token or a TLS option, and also secure=false.",
            remedy="Use the server's HTTPS port, usually 8443.",
        )
    login = {
        "username": address.user or os.environ.get("CLICKHOUSE_USER", "default"),
        "password": address.password or os.environ.get("CLICKHOUSE_PASSWORD", ""),
    }
    return {
        "interface": "https" if secure else "http",
        "host": host,
        "port": address.port,
        "database": "".join(address.path) or None,
        "verify": _flag(address, "verify", default=True),
        **({"access_token": options["access_token"]} if "access_token" in options else login),
        **{name: options.get(name) for name in ("ca_cert", "client_cert", "client_cert_key")},
    }


def needed_by(tree: exp.Expr, settings: Collection[str]) -> list[str]:
    """Pick the settings without which this query's result could be wrong, and nobody told."""
    needed = set(_WHOLE_RESULTS)
    if any(join.side for join in tree.find_all(exp.Join)):
        needed.add("join_use_nulls")
    if tree.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        needed.add("group_by_use_nulls")
    return sorted(needed.intersection(settings))


def _flag(address: Address, name: str, *, default: bool) -> bool:
    written = address.options.get(name, str(default)).lower()
    if written not in ("true", "1", "false", "0"):
        raise BadInput(f"The URL's {name} is neither true nor false.", remedy="Write one of them.")
    return written in ("true", "1")
