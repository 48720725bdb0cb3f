"""From an sc:// URL to the client's own, and the settings that queries run under."""

import configparser
import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, urlsplit

from leadline.core.errors import BadInput
from leadline.sources.servers.address import Address

_CLUSTER = "x-databricks-cluster-id"
_CLIENT_OPTIONS = ("token", "use_ssl", "user_agent", "user_id", _CLUSTER)
OPTIONS = (*_CLIENT_OPTIONS, "profile", "timezone")

SETTINGS = {
    # Or else '${env:X}' would read the server's environment, and csv.`path` its files.
    "spark.sql.variable.substitute": "false",
    "spark.sql.runSQLOnFiles": "false",
    # The server must read the SQL that the guard checked.
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.ansi.doubleQuotedIdentifiers": "false",
    "spark.sql.caseSensitive": "false",
    # Or else an overflow would wrap, and a bad cast or file drop out of a sum, in silence.
    "spark.sql.ansi.enabled": "true",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    # DESCRIBE cuts a struct's type short at this many fields.
    "spark.sql.debug.maxToStringFields": "10000",
}


def signed_in(address: Address) -> Address:
    """Fill in what the URL leaves out from a Databricks profile, or from DATABRICKS_TOKEN."""
    if address.password:
        raise BadInput("Spark Connect takes no password.", remedy="End the URL with /;token=...")
    if address.options.get("use_ssl", "true").lower() not in ("true", "false"):
        raise BadInput("The URL's use_ssl is neither true nor false.", remedy="Write one of them.")
    profile = _profile(address.options["profile"]) if "profile" in address.options else {}
    options = {_CLUSTER: profile.get("cluster_id"), "user_id": address.user, **address.options}
    is_databricks = bool(profile or options[_CLUSTER])
    if is_databricks:
        token = profile.get("token") or os.environ.get("DATABRICKS_TOKEN")
        options = {"token": token, "use_ssl": "true", **options}
    return replace(
        address,
        host=address.host or urlsplit(profile.get("host", "")).hostname or "localhost",
        port=address.port or (443 if is_databricks else None),
        options={name: value for name, value in options.items() if value},
    )


def connection_string(address: Address) -> str:
    options = {"user_agent": "leadline", **address.options}
    written = "".join(
        f";{name}={quote(options[name], safe='')}" for name in _CLIENT_OPTIONS if name in options
    )
    return f"{replace(address, user='', path=(), options={}).location}/{written}"


def _profile(name: str) -> dict[str, str]:
    path = Path(os.environ.get("DATABRICKS_CONFIG_FILE", "~/.databrickscfg")).expanduser()
    profiles = configparser.ConfigParser(interpolation=None)
    try:
        profiles.read_string(path.read_text(encoding="utf-8-sig"))
        return dict(profiles[name])
    except (OSError, UnicodeError, KeyError, configparser.Error):
        # The parser's own message would quote a line, which may hold a token.
        raise BadInput(
            f"Cannot read the profile {name!r} from {path}.",
            remedy="Create it with `databricks configure`.",
        ) from None
