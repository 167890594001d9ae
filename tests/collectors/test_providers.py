"""Every provider in direct and batch mode, through the real SDKs and into the marts."""

import json

import pytest

from tests.collectors.helpers import (
    HOSTED_PROVIDERS,
    PRICE,
    PROVIDER_MODES,
    count_failures,
    write_study,
)
from tests.servers import MODELS, ModelResponse, RawResponse, Server, build_valid_selection
from tests.workspace import Workspace

pytestmark = pytest.mark.xdist_group("providers")
ZERO_PRICE = {"input": 0, "output": 0}


def respond_by_element(call):
    """Return a response that depends on the prompt, but not on the provider or request order."""
    usage = {"input_tokens": 2000, "cached_tokens": 500, "output_tokens": 1, "reasoning_tokens": 98}
    finish_reason = "complete"
    if "Style (50)" in call.prompt:
        finish_reason = "truncated"
    elif "Setting (50)" in call.prompt:
        finish_reason = "refused"
    return ModelResponse(build_valid_selection(call), finish_reason, **usage)


@pytest.fixture(scope="module")
def built_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("providers"))
    price = PRICE | {"cached_input": 0.1}
    with Server(respond_by_element) as server:
        model_tables = [
            server.format_model_table(
                provider, name=f"{provider} {batch}", batch=batch, price=price
            )
            for provider, batch in PROVIDER_MODES
        ]
        workspace.run("collect", write_study(workspace, *model_tables), "--yes")
    workspace.run("build")
    return workspace


def test_providers_yield_identical_selections_and_statuses(built_workspace):
    model_runs = built_workspace.sql(
        """select model, list((offered_element, status, picks) order by offered_element, picks)
        from runs left join (
            select run_id, list(constraint_id order by constraint_id) as picks
            from selections group by run_id
        ) using (run_id) group by model"""
    )
    assert len(model_runs) == len(PROVIDER_MODES)
    expected_runs = model_runs[0][1]
    assert all(runs == expected_runs for _, runs in model_runs)
    assert sorted(
        (status, len(constraint_ids or [])) for _, status, constraint_ids in expected_runs
    ) == ([("refused", 0)] * 2 + [("truncated", 0)] * 2 + [("valid", 5)] * 4)


def test_reasoning_is_billed_once_and_batches_at_half_price(built_workspace):
    direct_usd = (1500 * 1 + 500 * 0.1 + 99 * 10) / 1e6
    rows = built_workspace.sql(
        "select input_tokens, cached_tokens, output_tokens, reasoning_tokens, is_batch, cost_usd,"
        " charged_usd from attempts"
    )
    assert len(rows) == 8 * len(PROVIDER_MODES)
    for *token_counts, is_batch, cost_usd, charged_usd in rows:
        assert token_counts == [2000, 500, 99, 98]
        assert cost_usd == charged_usd == pytest.approx(direct_usd / 2 if is_batch else direct_usd)


def test_status_spending_matches_attempts_mart(built_workspace):
    [(total_usd,)] = built_workspace.sql("select sum(cost_usd) from attempts")
    assert f"Spent: ${total_usd:.2f}" in built_workspace.run("status")


SETTINGS_AND_PARAMETERS = {
    "openai": (
        {"reasoning_effort": "high", "verbosity": "low"},
        {"reasoning_effort": "high", "verbosity": "low", "max_completion_tokens": 900},
    ),
    "anthropic": ({"thinking_budget": -1}, {"max_tokens": 900, "thinking": {"type": "adaptive"}}),
    "google": (
        {"reasoning_effort": "low"},
        {
            "generationConfig": {
                "temperature": 1,
                "topP": 1,
                "maxOutputTokens": 900,
                "thinkingConfig": {"thinkingLevel": "LOW"},
            }
        },
    ),
    "qwen": ({}, {"temperature": 1, "top_p": 1, "max_tokens": 900, "enable_thinking": False}),
    "openai-compatible": ({}, {"temperature": 1, "top_p": 1, "max_tokens": 900}),
}


@pytest.mark.parametrize(("provider", "batch"), PROVIDER_MODES)
def test_recorded_parameters_match_request_body(workspace, server, provider, batch):
    model_keys, expected_parameters = SETTINGS_AND_PARAMETERS[provider]
    model_keys = model_keys | {"temperature": 1, "top_p": 1, "max_output_tokens": 900}
    name = "gemini-3.1-pro-preview" if provider == "google" else MODELS[provider]
    model_table = server.format_model_table(
        provider, model=name, batch=batch, price=ZERO_PRICE, **model_keys
    )
    workspace.run("collect", write_study(workspace, model_table, replications=1))
    [(sent_json, settings_json, system_prompt)] = workspace.sql(
        "select distinct sent, settings, system_prompt from raw.attempts, raw.arms"
    )
    prompt_fields = ("messages", "system", "contents", "systemInstruction")
    body = server.calls[0].body
    parameters = {key: value for key, value in body.items() if key not in prompt_fields}
    assert parameters == json.loads(sent_json)
    assert {
        key: value for key, value in parameters.items() if key != "model"
    } == expected_parameters
    assert json.loads(settings_json).items() >= model_keys.items()
    assert json.dumps(system_prompt) in json.dumps(body)


@pytest.mark.parametrize("provider", MODELS)
def test_schema_preserves_key_order(workspace, server, provider):
    model_table = server.format_model_table(provider, structured=True)
    workspace.run("collect", write_study(workspace, model_table, replications=1))
    body_json = json.dumps(server.calls[0].body)
    if provider == "qwen":
        assert '"response_format": {"type": "json_object"}' in body_json
    else:
        assert '"properties": {"selections": {' in body_json
        assert '"additionalProperties": false' in body_json


@pytest.mark.parametrize(
    ("provider", "model_info"),
    [("openai", {"shutdown_date": "2020-01-01"}), ("anthropic", {"lifecycle": "retired"})],
)
def test_retired_model_stops_before_first_request(workspace, server, provider, model_info):
    server.model_info = model_info
    study_path = write_study(workspace, server.format_model_table(provider))
    assert "retired" in workspace.run("collect", study_path, code=1)
    assert not server.calls


def test_future_shutdown_date_does_not_stop_model(workspace, server):
    server.model_info = {"shutdown_date": "2999-01-01"}
    workspace.run("collect", write_study(workspace, server.format_model_table("openai")))
    assert len(server.calls) == 8


@pytest.mark.parametrize("provider", HOSTED_PROVIDERS)
def test_unknown_model_stops_after_one_attempt(workspace, server, provider):
    server.respond = lambda call: RawResponse(404, {"error": {"message": "No such model."}})
    study_path = write_study(workspace, server.format_model_table(provider, concurrency=1))
    assert "unknown or retired" in workspace.run("collect", study_path, code=1)
    assert count_failures(workspace) == {"not_found": 1}
    assert len(server.calls) == 1
