"""The hosted providers' URLs and environment variables, and URL validation."""

import re
from functools import cache
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit


class ProviderHost(NamedTuple):
    default_url: str
    hostname_pattern: str
    key_variables: tuple[str, ...]
    url_variable: str = ""

    def matches_url(self, url: str) -> bool:
        return bool(re.fullmatch(self.hostname_pattern, urlsplit(url).hostname or ""))


PROVIDER_HOSTS = {
    "openai": ProviderHost(
        "https://api.openai.com/v1",
        r"(\w+\.)?api\.openai\.com",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
    ),
    "anthropic": ProviderHost(
        "https://api.anthropic.com",
        r"api\.anthropic\.com",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
    ),
    "google": ProviderHost(
        "https://generativelanguage.googleapis.com",
        r"generativelanguage\.googleapis\.com",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
    ),
    "qwen": ProviderHost(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        r"(([\w-]+\.)?dashscope(-\w+)?|([\w-]+\.)+maas)\.aliyuncs\.com",
        ("DASHSCOPE_API_KEY",),
    ),
}


def validate_url(url: str) -> str:
    parts = urlsplit(url)
    try:
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # The exception's message would quote `url`, which may contain an API key.
        is_valid = False
    if not is_valid or not re.fullmatch(r"[!-~]+", url):
        raise ValueError("must be an http or https URL such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("cannot contain credentials, a query or a fragment. Use `api_key_env`")
    return url.rstrip("/")


@cache
def is_loopback_url(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
