"""The request parameters that a model's settings produce, and the settings that are rejected."""

import json
import re
from datetime import date

import pytest
from pydantic import ValidationError

from storyprobe.pipeline.studies import load_study
from storyprobe_collectors.config.capabilities import Capabilities
from storyprobe_collectors.config.compatibility import find_incompatibility
from storyprobe_collectors.config.model import ModelConfig
from tests.collectors.helpers import PRICE, PROVIDER_MODES, OfflineProvider, write_study
from tests.servers import MODELS, ModelResponse, RawResponse, build_valid_selection
from tests.workspace import ROOT

DASHSCOPE_URL = "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"


def build_parameters(schema=None, **model_keys):
    return OfflineProvider(**model_keys).build_parameters(schema)


def get_validation_message(**model_keys):
    """Return the validation message without the input, which `str(error)` would quote."""
    with pytest.raises(ValidationError) as exc_info:
        ModelConfig(**{"name": "m", "model": "m"} | model_keys)
    [error] = exc_info.value.errors()
    return error["msg"]


def respond_with_max_tokens(call):
    """On DashScope, `max_tokens` excludes thinking, and older models accept no total limit."""
    body = call.body
    token_count = body.get("max_tokens", 30_000)
    if body.get("enable_thinking") is not False:
        token_count += body.get("thinking_budget", 30_000)
    if call.model == "qwen4-max":
        token_count = min(token_count, body.get("max_completion_tokens", token_count))
    return ModelResponse(build_valid_selection(call), output_tokens=token_count)


@pytest.mark.parametrize("name", ["qwen4-max", "qwen3-235b-a22b-thinking-2507", "qwen-max"])
def test_qwen_thinking_stays_within_output_limit(workspace, server, name):
    server.respond = respond_with_max_tokens
    model_table = server.format_model_table("qwen", model=name, price=PRICE, max_output_tokens=8000)
    workspace.run("collect", write_study(workspace, model_table, budget_usd=0.5), code=1)
    [(spent_usd, max_output_tokens)] = workspace.sql(
        "select sum(charged_usd), max(billed_output_tokens) from raw.attempts"
    )
    assert 0.4 < spent_usd <= 0.5
    assert max_output_tokens == 8000


@pytest.mark.parametrize(
    ("name", "thinking_budget", "expected_parameters"),
    [
        ("qwen4-max", None, {"max_completion_tokens": 16_000}),
        ("qwen3.5-flash", -1, {"max_completion_tokens": 16_000, "enable_thinking": True}),
        ("qwen3.7-max", 0, {"max_tokens": 8192, "enable_thinking": False}),
        ("qwen3-32b", None, {"max_tokens": 8192, "enable_thinking": False}),
        ("qwen3.6-max-preview", None, {"max_tokens": 8000, "thinking_budget": 8000}),
        ("qwen-plus", 500, {"max_tokens": 16_000, "thinking_budget": 500, "enable_thinking": True}),
    ],
)
def test_qwen_thinking_budget_maps_to_parameters(name, thinking_budget, expected_parameters):
    parameters = build_parameters(provider="qwen", model=name, thinking_budget=thinking_budget)
    assert parameters == {"model": name} | expected_parameters


def test_dashscope_limit_applies_with_compatible_provider():
    parameters = build_parameters(
        provider="openai-compatible", model="qwen4-max", base_url=DASHSCOPE_URL
    )
    assert parameters == {"model": "qwen4-max", "max_completion_tokens": 8192}


@pytest.mark.parametrize("host", ["cn-hongkong.dashscope", "ws-1.ap-southeast-1.maas"])
def test_dashscope_key_is_allowed_only_for_dashscope_hosts(host):
    ModelConfig(name="m", provider="qwen", model="m", base_url=f"https://{host}.aliyuncs.com/v1")
    for other_host in (f"{host}.oss-cn-beijing.aliyuncs.com", f"{host}.aliyuncs.com.invalid"):
        message = get_validation_message(provider="qwen", base_url=f"https://{other_host}/v1")
        assert "DASHSCOPE_API_KEY" in message


@pytest.mark.parametrize(
    ("name", "url", "expected_type"),
    [
        ("deepseek-v4-flash", "https://api.deepseek.com", "json_object"),
        ("deepseek-chat", "http://127.0.0.1:4000/v1", "json_object"),
        ("deepseek-r1:8b", "http://127.0.0.1:11434/v1", "json_schema"),
    ],
)
def test_deepseek_api_uses_json_object_format(name, url, expected_type):
    parameters = build_parameters(
        {"type": "object"}, provider="openai-compatible", model=name, base_url=url
    )
    assert parameters["response_format"]["type"] == expected_type


def test_cache_writes_are_disabled_but_charged_if_reported(workspace, server):
    def build_response(call):
        body = ModelResponse(build_valid_selection(call), input_tokens=2000).build_body(call)
        body["usage"]["prompt_tokens_details"]["cache_write_tokens"] = 2000
        return RawResponse(200, body)

    server.respond = build_response
    model_table = server.format_model_table("openai", model="gpt-6.2-sol", price=PRICE)
    workspace.run("collect", write_study(workspace, model_table, replications=1), "--yes")
    assert server.calls[0].body["prompt_cache_options"] == {"mode": "explicit"}
    assert workspace.sql("select distinct charged_usd from raw.attempts") == [
        (pytest.approx((2000 * 1.25 + 100 * 10) / 1e6),)
    ]


def test_extra_body_is_sent_recorded_and_hashed(workspace, server):
    def write_seeded_study(seed):
        model_tables = []
        for provider, batch in PROVIDER_MODES:
            path = "generationConfig.seed" if provider == "google" else "provider.seed"
            table = server.format_model_table(provider, name=f"{provider} {batch}", batch=batch)
            model_tables.append(f"{table}max_output_tokens = 900\nextra_body.{path} = {seed}\n")
        return write_study(workspace, *model_tables, replications=1)

    workspace.run("collect", write_seeded_study(7))
    recorded_parameters = [
        json.loads(text) for (text,) in workspace.sql("select sent from raw.attempts")
    ]
    for body in [call.body for call in server.calls] + recorded_parameters:
        assert (body.get("provider") or body["generationConfig"])["seed"] == 7
        assert 'okens": 900' in json.dumps(body)
    assert "extra_body" in workspace.run("collect", write_seeded_study(8), code=1)
    assert len(server.calls) == len(recorded_parameters) == 32


def test_label_and_empty_extra_body_are_not_hashed():
    model = ModelConfig(name="m", provider="qwen", model="m", label="M", extra_body={})
    assert model.get_settings() == {"provider": "qwen", "model": "m"}


@pytest.mark.parametrize(
    ("extra_body", "expected_pattern"),
    [
        ({"max_tokens": 10**6}, "'max_tokens'.*`max_output_tokens`"),
        ({"n_predict": -1}, "'n_predict'.*`max_output_tokens`"),
        ({"generationConfig": {"max_output_tokens": 10**6}}, "'max_output_tokens'"),
        ({"extra_body": {"max_completion_tokens": 10**6}}, "'max_completion_tokens'"),
        ({"generation_config": {"seed": 1}}, "'generation_config'.*'generationConfig'"),
        ({"generationConfig": []}, "'generationConfig' must be a table"),
        ({"n": 4}, "'n'"),
        ({"generationConfig": {"candidateCount": 4}}, "'candidateCount'"),
        ({"models": ["other"]}, "'models'.*`model`"),
        ({"messages": []}, "'messages'.*`prompts`"),
        ({"plugins": [{"id": "web"}]}, "'plugins'"),
        ({"service_tier": "priority"}, "'service_tier'.*`price`"),
        ({"api_key": "SECRET"}, "'api_key'.*`api_key_env`"),
        ({"enable_thinking": True}, "`thinking_budget`"),
        ({"thinking_budget": 10**6}, "'thinking_budget'.*study key"),
        ({"day": date(2020, 1, 1)}, "`extra_body`.*JSON"),
    ],
)
def test_extra_body_rejects_reserved_fields(extra_body, expected_pattern):
    message = get_validation_message(provider="qwen", model="qwen4-max", extra_body=extra_body)
    assert re.search(expected_pattern, message)


@pytest.mark.parametrize(
    ("model_keys", "expected_text"),
    [
        ({"provider": "openai", "base_url": "https://proxy.invalid/v1"}, "OPENAI_API_KEY"),
        ({"provider": "qwen", "api_key_env": "OPENAI_API_KEY"}, "OPENAI_API_KEY"),
        ({"provider": "openai", "base_url": "https://api.openai.com.invalid"}, "OPENAI_API_KEY"),
        ({"provider": "anthropic", "temperature": 0}, "temperature"),
        ({"provider": "openai", "reasoning_effort": "low", "top_p": 0.5}, "top_p"),
        ({"provider": "qwen", "batch": True}, "`batch`"),
        ({"provider": "google", "verbosity": "low"}, "`verbosity`"),
        ({"provider": "openai-compatible"}, "`base_url`"),
        ({}, "`provider`"),
        (
            {"provider": "qwen", "thinking_budget": 900, "max_output_tokens": 900},
            "`max_output_tokens`",
        ),
    ],
)
def test_invalid_key_combination_is_rejected(model_keys, expected_text):
    assert expected_text in get_validation_message(**model_keys)


@pytest.mark.parametrize(
    ("provider", "model_keys", "expected_text"),
    [
        ("google", {"temperature": 0}, "ignores `temperature`"),
        ("openai-compatible", {"model": "google/gemini-3.5-flash", "top_p": 1}, "ignores `top_p`"),
        ("google", {"thinking_budget": 0}, "`thinking_budget = 0`"),
        ("google", {"model": "gemini-2.5-pro"}, '`served_as = ["gemini-3.8-flash"]`'),
    ],
)
def test_incompatible_setting_blocks_only_its_model(
    workspace, server, provider, model_keys, expected_text
):
    model_tables = (
        server.format_model_table(provider, **model_keys),
        server.format_model_table("openai"),
    )
    study_path = write_study(workspace, *model_tables, replications=1)
    assert expected_text in workspace.run("collect", study_path, code=1)
    assert [call.model for call in server.calls] == [MODELS["openai"]] * 4
    assert expected_text in workspace.run("plan", study_path)


def test_served_as_accepts_rerouted_model(workspace, server):
    model_table = server.format_model_table(
        "google", model="gemini-2.5-pro", served_as=["gemini-3.8-flash"]
    )
    workspace.run("collect", write_study(workspace, model_table, replications=1))
    assert len(server.calls) == 4


def test_ignored_setting_is_allowed_if_model_has_responses(workspace, server, monkeypatch):
    model_table = server.format_model_table("google", temperature=1.0)
    with monkeypatch.context() as patch:
        # Simulate an older release with no `ignored_keys` rule for this model.
        patch.setattr(ModelConfig, "capabilities", Capabilities())
        workspace.run("collect", write_study(workspace, model_table, replications=1))
    workspace.run("collect", write_study(workspace, model_table, replications=2))
    assert len(server.calls) == 8


def test_paper_is_only_bundled_study_with_incompatible_model():
    incompatible_models = [
        (path.stem, model.name)
        for path in sorted(ROOT.glob("studies/*.toml"))
        for model in load_study(path).models
        if find_incompatibility(model, has_responses=False)
    ]
    assert incompatible_models == [("paper", "gemini")]
