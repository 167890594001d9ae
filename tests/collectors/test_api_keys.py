"""An API key is sent only to its own server, and is never stored or printed."""

import logging
import re

import pytest

from storyprobe_collectors.providers.endpoint import Endpoint
from tests.collectors.helpers import BATCH_PROVIDERS, HOSTED_PROVIDERS, write_study
from tests.servers import MODELS, ModelResponse, RawResponse, Server

# In the order of `MODELS`.
KEY_ENV = {
    "OPENAI_API_KEY": "sk-openai-SECRET",
    "ANTHROPIC_API_KEY": "sk-ant-SECRET",
    "GEMINI_API_KEY": "AIza-SECRET",
    "DASHSCOPE_API_KEY": "sk-qwen-SECRET",
    "CUSTOM_KEY": "custom/SECRET",
}


def format_direct_model_tables(server):
    compatible_table = server.format_model_table(api_key_env="CUSTOM_KEY")
    return [
        *(server.format_model_table(provider) for provider in HOSTED_PROVIDERS),
        compatible_table,
    ]


def test_key_echoed_in_body_is_redacted_everywhere(workspace, server, caplog):
    def echo_key(call):
        call_count = sum(
            earlier_call.model == call.model and earlier_call.is_batch == call.is_batch
            for earlier_call in server.calls
        )
        if call_count == 1:
            return ModelResponse(f"Your key is {call.api_key}")
        return RawResponse(
            500 if call_count == 2 else 401, {"error": {"message": f"Bad key {call.api_key}"}}
        )

    caplog.set_level(logging.DEBUG)
    server.respond = echo_key
    batch_model_tables = [
        server.format_model_table(provider, name=f"{provider} batch", batch=True)
        for provider in BATCH_PROVIDERS
    ]
    study_path = write_study(workspace, *format_direct_model_tables(server), *batch_model_tables)
    output = workspace.run("collect", study_path, code=1, env=KEY_ENV)
    expected_keys = dict(zip(MODELS.values(), KEY_ENV.values(), strict=True))
    assert {call.model: call.api_key for call in server.calls} == expected_keys
    assert "Bad key [key removed]" in output
    tables = workspace.sql("select table_name from duckdb_tables() where schema_name = 'raw'")
    stored_text = str([workspace.sql(f"from raw.{table}") for (table,) in tables])
    assert "Your key is [key removed]" in stored_text
    paths = [path for path in workspace.directory.rglob("*") if path.is_file()]
    file_text = b"".join(path.read_bytes() for path in paths).decode("latin-1")
    assert "SECRET" not in output + stored_text + caplog.text + file_text


def test_openai_variables_do_not_affect_other_providers(workspace, server):
    with Server() as openai_server:
        env = {
            "OPENAI_API_KEY": "sk-SECRET",
            "OPENAI_ORG_ID": "org-SECRET",
            "OPENAI_PROJECT_ID": "proj-SECRET",
            "OPENAI_CUSTOM_HEADERS": "X-Extra: SECRET",
            "OPENAI_BASE_URL": openai_server.get_base_url("openai"),
        }
        model_tables = [
            server.format_model_table(provider) for provider in MODELS if provider != "openai"
        ]
        workspace.run("collect", write_study(workspace, *model_tables), env=env)
    assert len(server.calls) == 32
    assert not openai_server.calls
    assert "SECRET" not in str([call.headers for call in server.calls])


def test_direct_request_does_not_follow_redirect(workspace, server):
    with Server() as redirect_target:
        headers = {"Location": f"{redirect_target.url}/v1/chat/completions"}
        server.respond = lambda call: RawResponse(307, "", headers)
        study_path = write_study(workspace, *format_direct_model_tables(server))
        output = workspace.run("collect", study_path, code=1, env=KEY_ENV)
    assert set(re.findall(r"Stopped (\S+): .*redirect", output)) == set(MODELS)
    assert not redirect_target.calls


@pytest.mark.parametrize("provider", BATCH_PROVIDERS)
def test_batch_request_drops_key_on_cross_origin_redirect(workspace, server, provider):
    with Server(lambda call: RawResponse(400)) as redirect_target:
        headers = {"Location": f"{redirect_target.url}/v1/models/m:generateContent"}
        server.intercept = {"create": RawResponse(307, "", headers)}.get
        study_path = write_study(
            workspace, server.format_model_table(provider, batch=True), replications=1
        )
        workspace.run("collect", study_path, code=1, env=KEY_ENV)
    assert {call.api_key for call in redirect_target.calls} == {""}


@pytest.mark.parametrize(
    ("provider", "url_variable", "key_variable"),
    [
        ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        ("google", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    ],
)
def test_provider_uses_its_url_variable(workspace, server, provider, url_variable, key_variable):
    study_path = write_study(workspace, server.format_model_table(provider, base_url=None))
    env = {url_variable: server.get_base_url(provider)}
    assert key_variable in workspace.run("collect", study_path, code=1, env=env)
    # The URL may be a proxy to the provider, so the model counts as paid.
    assert "no budget_usd" in workspace.run("collect", study_path, code=1, env=env | KEY_ENV)
    assert not server.calls
    workspace.run("collect", study_path, "--yes", env=env | KEY_ENV)
    assert len(server.calls) == 8


def test_missing_key_stops_only_its_model(workspace, server):
    keyless_model_table = server.format_model_table(name="keyless", api_key_env="NO_SUCH_KEY")
    study_path = write_study(workspace, keyless_model_table, server.format_model_table())
    assert re.search("keyless: .*NO_SUCH_KEY", workspace.run("plan", study_path))
    assert re.search("Stopped keyless: .*NO_SUCH_KEY", workspace.run("collect", study_path, code=1))
    assert len(server.calls) == 8


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("api_key_env", "sk-proj-SECRET"),
        ("api_key_env", "AIzaSySECRET0123456789"),
        ("api_key_env", "SECRET0123456789ABCDEF0123"),
        ("base_url", "http://me:SECRET@127.0.0.1/v1"),
        ("base_url", "http://127.0.0.1/v1?key=SECRET"),
        ("base_url", "http://127.0.0.1:SECRET/v1"),
        ("base_url", "SECRET"),
    ],
)
def test_key_in_study_file_is_rejected_and_not_printed(workspace, server, field, value):
    study_path = write_study(workspace, server.format_model_table(**{field: value}))
    output = workspace.run("plan", study_path, code=1)
    assert field in output
    assert "SECRET" not in output


def test_server_with_custom_key_receives_no_account_headers(workspace, server):
    env = {
        "CUSTOM_KEY": "custom-key-1234",
        "OPENAI_ORG_ID": "org-SECRET",
        "OPENAI_CUSTOM_HEADERS": "Authorization: Bearer SECRET",
        "ANTHROPIC_CUSTOM_HEADERS": "x-api-key: SECRET",
    }
    model_tables = [
        server.format_model_table(name, api_key_env="CUSTOM_KEY")
        for name in ("openai", "anthropic")
    ]
    workspace.run("collect", write_study(workspace, *model_tables), env=env)
    assert {call.api_key for call in server.calls} == {"custom-key-1234"}
    assert "SECRET" not in str([call.headers for call in server.calls])


def test_redact_key_matches_json_and_url_escapes():
    text = r"a\/b+SECRET\u003d\u003D, a%2Fb%2bSECRET%3D%3D"
    assert Endpoint(key="a/b+SECRET==").redact_key(text) == "[key removed], [key removed]"
