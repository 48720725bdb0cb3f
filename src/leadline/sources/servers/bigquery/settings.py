"""From a bigquery:// URL to a client that is signed in."""

from pathlib import Path
from typing import Any

import google.auth
from google.api_core.client_info import ClientInfo
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery
from google.oauth2 import credentials, service_account

from leadline.core.errors import BadInput, SourceUnavailable
from leadline.sources.servers.address import Address, parse

_OPTIONS = ("access_token", "billing_project", "datasets", "endpoint", "key_file")
_SCOPES = ("https://www.googleapis.com/auth/cloud-platform",)


def read_address(url: str) -> Address:
    address = parse(url).require(options=_OPTIONS, path_parts=1)
    if not address.host or address.user or address.port:
        raise BadInput(
            "A bigquery:// URL names a project, and perhaps a dataset.",
            remedy="Write it as bigquery://project/dataset.",
        )
    if _is_plain_http(address) and address.options.keys() & {"access_token", "key_file"}:
        raise BadInput(
            "The URL has a token or a key, and an endpoint without TLS.",
            remedy="Use an https:// endpoint. An emulator needs no credentials.",
        )
    return address


def open_client(address: Address) -> Any:
    return bigquery.Client(
        address.options.get("billing_project", address.host),
        signed_in(address),
        client_info=ClientInfo(user_agent="leadline"),
        client_options={"api_endpoint": address.options.get("endpoint")},
    )


def signed_in(address: Address) -> Any:
    options = address.options
    if _is_plain_http(address):
        return AnonymousCredentials()
    if "access_token" in options:
        return credentials.Credentials(options["access_token"])
    try:
        if "key_file" in options:
            path = Path(options["key_file"]).expanduser()
            return service_account.Credentials.from_service_account_file(path, scopes=_SCOPES)
        return google.auth.default(scopes=_SCOPES)[0]
    except (GoogleAuthError, OSError, ValueError):
        # The library's message can quote the file.
        what = options.get("key_file", "application default credentials")
        raise SourceUnavailable(
            f"Cannot sign in to {address.location} with {what}.",
            remedy="Run `gcloud auth application-default login`, or name a service account's "
            "JSON key in the URL's key_file.",
        ) from None


def _is_plain_http(address: Address) -> bool:
    return not address.options.get("endpoint", "https://").lower().startswith("https://")
