"""Proxy, TLS and socket settings, for every provider in direct and batch mode."""

import os
import re
import socket
from base64 import b64encode

import pytest

from storyprobe_collectors.providers import network
from tests.collectors.helpers import (
    PRICE,
    PROVIDER_MODES,
    count_failures,
    sum_charged_usd,
    write_study,
)
from tests.collectors.network_mocks import HOST, NO_RESPONSE, Proxy, create_certificate_authority
from tests.servers import Server

pytestmark = pytest.mark.xdist_group("network")
KEY_ENV = {"CUSTOM_KEY": "custom-SECRET"}
PROXY_CREDENTIALS = "me:PASS%40word@"


@pytest.fixture(autouse=True)
def isolate_network(monkeypatch):
    """Disable DNS lookups, and unset the developer's proxy and CA variables."""
    original_getaddrinfo = socket.getaddrinfo

    def resolve_loopback_only(host, *args, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return original_getaddrinfo(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")) or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def server_ca(tmp_path_factory):
    return create_certificate_authority(tmp_path_factory.mktemp("server_ca"))


@pytest.fixture(scope="module")
def unrelated_ca(tmp_path_factory):
    return create_certificate_authority(tmp_path_factory.mktemp("unrelated_ca"))


@pytest.fixture
def server(server_ca):
    with Server(ssl_context=server_ca.server_context) as running_server:
        yield running_server


@pytest.fixture
def proxy(server):
    with Proxy(server.port) as running_proxy:
        yield running_proxy


def run_collect(
    workspace,
    server,
    env,
    exit_code=0,
    url=f"https://{HOST}",
    provider_modes=PROVIDER_MODES,
    **model_keys,
):
    model_keys = {"price": PRICE, "api_key_env": "CUSTOM_KEY", "concurrency": 2} | model_keys
    model_tables = [
        server.format_model_table(
            provider,
            name=f"{provider} {batch}",
            base_url=server.get_base_url(provider).replace(server.url, url),
            batch=batch,
            **model_keys,
        )
        for provider, batch in provider_modes
    ]
    study_path = write_study(workspace, *model_tables, replications=1, budget_usd=20)
    return workspace.run("collect", study_path, code=exit_code, env=KEY_ENV | env)


def assert_nothing_sent(workspace, server, output):
    assert not server.calls
    assert sum_charged_usd(workspace) == 0
    assert set(count_failures(workspace)) == {"unreachable", "batch_not_submitted"}
    assert output.count("cannot be reached") == len(PROVIDER_MODES)


@pytest.mark.parametrize(
    ("proxy_variable", "url_prefix", "ca_variable"),
    [
        ("HTTPS_PROXY", "http://", "SSL_CERT_FILE"),
        ("https_proxy", "", "REQUESTS_CA_BUNDLE"),
        ("ALL_PROXY", f"http://{PROXY_CREDENTIALS}", "CURL_CA_BUNDLE"),
        ("https_proxy", "https://", "REQUESTS_CA_BUNDLE"),
    ],
)
def test_proxy_tunnels_every_request_and_receives_no_key(
    workspace, server, proxy, server_ca, unrelated_ca, proxy_variable, url_prefix, ca_variable
):
    proxy.ssl_context = server_ca.server_context if url_prefix == "https://" else None
    # Each CA variable applies even if the others name a different CA.
    env = dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"], unrelated_ca.certificate_path)
    env |= {ca_variable: server_ca.certificate_path, proxy_variable: url_prefix + proxy.address}
    run_collect(workspace, server, env)
    assert [call.api_key for call in server.calls] == ["custom-SECRET"] * 4 * len(PROVIDER_MODES)
    assert "proxy-authorization" not in str([call.headers for call in server.calls])
    assert len(proxy.request_heads) >= len(PROVIDER_MODES)
    for request_head in proxy.request_heads:
        assert request_head.startswith(f"CONNECT {HOST}:443 ")
        assert "SECRET" not in request_head
        assert (b64encode(b"me:PASS@word").decode() in request_head) == (
            PROXY_CREDENTIALS in url_prefix
        )


@pytest.mark.parametrize(
    "response",
    [b"HTTP/1.1 407 Denied\r\nContent-Length: 0\r\n\r\n", b"", NO_RESPONSE],
    ids=["407", "closed", "timeout"],
)
def test_proxy_failure_is_not_charged(workspace, server, proxy, server_ca, response, monkeypatch):
    proxy.response_override = response
    if response is NO_RESPONSE:
        monkeypatch.setattr(network, "CONNECT_TIMEOUT_SECONDS", 0.1)
    env = {
        "HTTPS_PROXY": f"http://{PROXY_CREDENTIALS}{proxy.address}",
        "SSL_CERT_FILE": server_ca.certificate_path,
    }
    output = run_collect(workspace, server, env, exit_code=1)
    assert_nothing_sent(workspace, server, output)
    assert f"proxy at {proxy.address}" in output
    assert "PASS" not in output + str(workspace.sql("from raw.attempts"))


@pytest.mark.parametrize(
    ("ca_fixture", "host"),
    [("unrelated_ca", HOST), ("server_ca", "other.provider.test")],
    ids=["untrusted_ca", "hostname_mismatch"],
)
def test_certificate_error_is_not_charged(workspace, server, proxy, request, ca_fixture, host):
    ca_path = request.getfixturevalue(ca_fixture).certificate_path
    env = {"HTTPS_PROXY": proxy.address, "SSL_CERT_FILE": ca_path}
    output = run_collect(workspace, server, env, exit_code=1, url=f"https://{host}")
    assert_nothing_sent(workspace, server, output)
    assert "SSL_CERT_FILE" in output


def test_no_proxy_applies_and_dns_failure_is_not_charged(workspace, server, proxy):
    env = {"HTTPS_PROXY": proxy.address, "no_proxy": "example.test, .provider.test"}
    assert_nothing_sent(workspace, server, run_collect(workspace, server, env, exit_code=1))
    assert not proxy.request_heads


def test_loopback_bypasses_proxy_and_uses_tcp_keepalive(
    workspace, server, proxy, server_ca, monkeypatch
):
    original_connect = socket.socket.connect
    idle_option = getattr(socket, "TCP_KEEPIDLE", None) or socket.TCP_KEEPALIVE
    keepalive_settings = []

    def record_connect(client, address):
        is_enabled = client.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        keepalive_settings.append((is_enabled, client.getsockopt(socket.IPPROTO_TCP, idle_option)))
        return original_connect(client, address)

    monkeypatch.setattr(socket.socket, "connect", record_connect)
    env = dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"], server_ca.certificate_path)
    run_collect(workspace, server, env | {"HTTPS_PROXY": proxy.address}, url=server.url)
    assert not proxy.request_heads
    assert len(keepalive_settings) >= len(PROVIDER_MODES)
    assert all(is_enabled and idle_seconds < 60 for is_enabled, idle_seconds in keepalive_settings)


@pytest.mark.parametrize(
    ("scheme", "env", "expected_variable"),
    [
        ("http", {"http_proxy": "{}"}, "NO_PROXY"),
        ("https", {"ALL_PROXY": "socks5://me:PASS@{}"}, "ALL_PROXY"),
        ("https", {"HTTPS_PROXY": "http://me:PASS/word@{}"}, "HTTPS_PROXY"),
        ("https", {"HTTPS_PROXY": "{}", "REQUESTS_CA_BUNDLE": "missing.pem"}, "REQUESTS_CA_BUNDLE"),
    ],
)
def test_unsafe_or_invalid_network_settings_stop_model_before_connecting(
    workspace, server, proxy, scheme, env, expected_variable
):
    env = {name: value.format(proxy.address) for name, value in env.items()}
    output = run_collect(workspace, server, env, exit_code=1, url=f"{scheme}://{HOST}")
    assert len(re.findall(f"Stopped .*{expected_variable}", output)) == len(PROVIDER_MODES)
    assert "PASS" not in output
    assert not proxy.request_heads


def test_http_server_without_key_is_reached_through_proxy(workspace):
    with Server() as server, Proxy(server.port) as proxy:
        env = {"http_proxy": PROXY_CREDENTIALS + proxy.address}
        provider_modes = [("openai-compatible", False)]
        run_collect(
            workspace,
            server,
            env,
            url=f"http://{HOST}",
            provider_modes=provider_modes,
            api_key_env=None,
        )
    assert len(server.calls) == 4
    assert proxy.request_heads[0].startswith(f"POST http://{HOST}/v1/chat/completions ")
    assert all("proxy-authorization" in call.headers for call in server.calls)
