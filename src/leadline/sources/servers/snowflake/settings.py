"""From a snowflake:// URL to the driver's arguments, and the parameters that queries run under."""

import os
from pathlib import Path
from typing import Any

from leadline.core.errors import BadInput
from leadline.sources.servers.address import Address, parse

_PASSED_ON = (
    "account",
    "authenticator",
    "connection_name",
    "private_key_file",
    "private_key_file_pwd",
    "protocol",
    "role",
    "timezone",
    "token",
    "warehouse",
    "workload_identity_provider",
)
_ENVIRONMENT = {
    "user": "SNOWFLAKE_USER",
    "password": "SNOWFLAKE_PASSWORD",
    "token": "SNOWFLAKE_TOKEN",
    "private_key_file_pwd": "PRIVATE_KEY_PASSPHRASE",
}
_DOMAIN = ".snowflakecomputing.com"
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_PARAMETERS = {
    # An account may have other defaults: names would lose their case, and results their end.
    "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
    "ROWS_PER_RESULTSET": 0,
    "MULTI_STATEMENT_COUNT": 1,
    "ABORT_DETACHED_QUERY": True,
    "JSON_INDENT": 0,
    "CLIENT_TELEMETRY_ENABLED": False,
    "CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED": False,
}


def read_address(url: str) -> Address:
    address = parse(url).require(options=_PASSED_ON, path_parts=2)
    if not (address.host or "connection_name" in address.options):
        raise BadInput(
            "The snowflake:// URL names no account.",
            remedy="Write it as snowflake://user@org-account/database, or as "
            "snowflake:///database?connection_name=NAME for an entry of connections.toml.",
        )
    if address.options.get("protocol", "https") != "https" and address.host not in _LOOPBACK:
        raise BadInput(
            "Leadline signs in without TLS only to this machine.", remedy="Remove the protocol."
        )
    return address


def connect_arguments(address: Address) -> dict[str, Any]:
    """The URL comes first, then a named connection, and without one, the environment."""
    given: dict[str, Any] = {"user": address.user, "password": address.password, **address.options}
    if "connection_name" not in given:
        given = {name: os.environ.get(key) for name, key in _ENVIRONMENT.items()} | _filled(given)
        if given["token"] and not (given["password"] or "private_key_file" in given):
            given.setdefault("authenticator", "programmatic_access_token")
    if address.port or address.host.endswith(_DOMAIN) or "account" in given:
        given = {"host": address.host, "port": address.port, **given}
    given.setdefault("account", address.host.removesuffix(_DOMAIN))
    if "private_key_file" in given:
        given["private_key_file"] = str(Path(given["private_key_file"]).expanduser())
    if given.get("protocol") == "http":
        given["disable_ocsp_checks"] = True
    return _filled(given) | {
        "application": "leadline",
        "session_parameters": dict(_PARAMETERS),
        "arrow_number_to_decimal": True,
        "paramstyle": "qmark",
        # Single sign-on then opens the browser once, and not for each connection.
        "client_store_temporary_credential": True,
        # It would otherwise ask the clouds' metadata addresses where it is running.
        "platform_detection_timeout_seconds": 0.0,
    }


def _filled(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value}
