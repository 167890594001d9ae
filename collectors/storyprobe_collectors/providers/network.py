"""Proxy, TLS and socket settings for every provider.

Environment variables are read here, because each HTTP library interprets them differently.
"""

import os
import socket
import ssl
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import httpx2
from requests.utils import get_environ_proxies, select_proxy

from storyprobe_collectors.config.hosts import is_loopback_url
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.providers.base import Response

CONNECT_TIMEOUT_SECONDS = 10
CA_VARIABLES = "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"
# Routers drop a connection that is idle for a minute, while the provider continues and bills.
KEEPALIVE_SECONDS = 30
SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, name), KEEPALIVE_SECONDS)
        for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL")  # Names vary by OS.
        if hasattr(socket, name)
    ),
]


class Route(NamedTuple):
    # May contain a password, and must not be printed.
    proxy_url: str | None
    ssl_context: ssl.SSLContext | None


class ConnectError(Exception):
    """No connection was established, so the request was not sent and cannot be billed."""

    @classmethod
    def from_error(cls, error: BaseException, proxy_url: object) -> Self:
        root_cause = list_causes(error)[-1]
        message = f"{type(root_cause).__name__}: {str(root_cause) or 'connection timed out'}"
        if "certificate" in message.lower():
            message = f"To trust a custom CA, set SSL_CERT_FILE to its certificate. {message}"
        if proxy_url:
            netloc = urlsplit(str(proxy_url)).netloc
            host = netloc.rpartition("@")[2]
            message = f"Through the proxy at {host}: {message.replace(netloc, host)}"
        return cls(message)


def resolve_route(url: str, has_key: bool = False) -> Route:
    proxy_url = _find_proxy(url)
    url_parts = urlsplit(url)
    if proxy_url and has_key and url_parts.scheme == "http":
        raise UserError(
            "an http URL would expose the API key to the proxy. Use an https URL, or add"
            f" {url_parts.hostname} to NO_PROXY."
        )
    uses_tls = url_parts.scheme == "https" or (proxy_url or "").startswith("https:")
    ca_paths = (os.environ.get(name) for name in CA_VARIABLES)
    return Route(proxy_url, _create_ssl_context(*ca_paths) if uses_tls else None)


def get_connect_timeout(model: ModelConfig) -> float:
    """Return a timeout below `timeout_seconds`: a timed-out attempt is presumed billed."""
    return min(CONNECT_TIMEOUT_SECONDS, 0.9 * model.timeout_seconds)


def build_error_response(error: Exception) -> Response:
    root_cause = list_causes(error)[-1]
    if isinstance(root_cause, ConnectError):
        return Response(None, str(root_cause), transport_failure="unreachable")
    return Response(None, f"{type(root_cause).__name__}: {root_cause}", transport_failure="reset")


def list_causes(error: BaseException) -> list[BaseException]:
    return [error, *list_causes(error.__cause__)] if error.__cause__ else [error]


def _find_proxy(url: str) -> str | None:
    proxy = None if is_loopback_url(url) else select_proxy(url, get_environ_proxies(url))
    if not proxy:
        return None
    # A ValueError's message would quote the URL, which may contain a password.
    with suppress(ValueError):
        url_parts = urlsplit(proxy.strip() if "://" in proxy else f"http://{proxy.strip()}")
        is_valid = url_parts.hostname and url_parts.port != 0 and url_parts.path in ("", "/")
        if is_valid and url_parts.scheme in ("http", "https"):
            return f"{url_parts.scheme}://{url_parts.netloc}"
    raise UserError(
        f"the proxy in {urlsplit(url).scheme.upper()}_PROXY or ALL_PROXY must be an HTTP proxy,"
        " such as http://user:password@host:3128. SOCKS is not supported."
    )


@cache
def _create_ssl_context(*ca_paths: str | None) -> ssl.SSLContext:
    """Load the default CAs (system, SSL_CERT_FILE or SSL_CERT_DIR) and the CAs in `ca_paths`."""
    variable = CA_VARIABLES[0]
    loaded_paths = {ca_paths[0]}
    try:
        context = httpx2.create_ssl_context()
        for variable, path in zip(CA_VARIABLES, ca_paths, strict=True):  # noqa: B007
            if path and path not in loaded_paths:
                context.load_verify_locations(*((None, path) if Path(path).is_dir() else (path,)))
                loaded_paths.add(path)
    except OSError as error:
        raise UserError(f"cannot load CA certificates from {variable}: {error}") from None
    return context
