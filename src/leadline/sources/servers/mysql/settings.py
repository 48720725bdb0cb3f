"""From a mysql:// URL to PyMySQL's arguments."""

import os
import ssl
from collections.abc import Mapping
from typing import Any

from leadline.core.errors import BadInput
from leadline.sources.servers.address import Address

OPTIONS = (
    "charset",
    "read_default_file",
    "ssl_ca",
    "ssl_cert",
    "ssl_key",
    "ssl_mode",
    "timezone",
    "unix_socket",
)
_SSL_MODES = ("disabled", "preferred", "required", "verify_ca", "verify_identity")


def connect_arguments(address: Address) -> dict[str, Any]:
    """`charset` is accepted and ignored: the server converts everything to UTF-8."""
    options = address.options
    return {
        "host": address.host or os.environ.get("MYSQL_HOST"),
        "port": address.port or 0,
        "user": address.user or None,
        # PyMySQL would encode text as Latin-1.
        "password": (address.password or os.environ.get("MYSQL_PWD", "")).encode(),
        "database": "".join(address.path) or None,
        "unix_socket": options.get("unix_socket"),
        "read_default_file": options.get("read_default_file"),
        "charset": "utf8mb4",
        "program_name": "leadline",
        **_tls(options),
    }


def _tls(options: Mapping[str, str]) -> dict[str, Any]:
    implied = "required" if "ssl_cert" in options else "preferred"
    mode = options.get("ssl_mode", "verify_identity" if "ssl_ca" in options else implied)
    mode = mode.lower().replace("-", "_")
    if mode not in _SSL_MODES:
        raise BadInput("The URL's ssl_mode is unknown.", remedy=f"Use {', '.join(_SSL_MODES)}.")
    if mode in ("disabled", "preferred"):
        return {"ssl_disabled": mode == "disabled"}
    try:
        context = ssl.create_default_context(cafile=options.get("ssl_ca"))
        if "ssl_cert" in options:
            context.load_cert_chain(options["ssl_cert"], options.get("ssl_key"))
    except OSError as error:
        raise BadInput(
            f"A TLS file that the URL names cannot be read: {error.strerror}.",
            remedy="Give ssl_ca, ssl_cert and ssl_key as paths of PEM files.",
        ) from None
    # The certificates that MySQL makes for itself fail the strict checks.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = mode == "verify_identity"
    context.verify_mode = ssl.CERT_NONE if mode == "required" else ssl.CERT_REQUIRED
    return {"ssl": context}
