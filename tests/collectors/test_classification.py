"""Failure codes, and the unusual responses that must not be retried."""

import json
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyprobe_collectors.providers.base import Response
from storyprobe_collectors.providers.classification import classify_response
from tests.collectors.helpers import (
    PRICE,
    OfflineProvider,
    count_failures,
    get_response_histogram,
    write_study,
)
from tests.servers import ModelResponse, RawResponse, build_valid_selection

USAGE = {"prompt_tokens": 1000, "completion_tokens": 200}
MODERATION_METADATA = {
    "reasons": ["violence"],
    "flagged_input": "insufficient_quota, said the king",
}
JSON_KEYS = st.sampled_from(
    ["choices", "message", "content", "error", "code", "usage", "prompt_tokens", "candidates"]
)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda children: (
        st.lists(children, max_size=2) | st.dictionaries(JSON_KEYS, children, max_size=4)
    ),
)


def format_stream(*events):
    return ": wait\r\n\r\n" + "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events)


def collect_twice(workspace, server, provider="openai-compatible", **model_keys):
    model_table = server.format_model_table(provider, price=PRICE, **model_keys)
    for _ in range(2):
        workspace.run("collect", write_study(workspace, model_table, replications=1), "--yes")


@pytest.mark.parametrize(
    ("provider", "batch", "status", "error"),
    [
        ("openai-compatible", False, 403, {"code": 403, "metadata": MODERATION_METADATA}),
        ("openai", False, 400, {"code": "invalid_prompt"}),
        ("openai", True, 400, {"code": "invalid_prompt"}),
        ("qwen", False, 400, {"code": "DataInspectionFailed"}),
    ],
)
def test_moderation_error_is_unbilled_response(workspace, server, provider, batch, status, error):
    refusal = RawResponse(status, {"error": error})
    server.respond = lambda call: (
        refusal if "Event (50)" in call.prompt else build_valid_selection(call)
    )
    collect_twice(workspace, server, provider, batch=batch)
    assert len(server.calls) == 4
    [(failure, charged_usd, body)] = workspace.sql(
        "select failure, charged_usd, body from raw.attempts where http_status != 200"
    )
    assert (failure, charged_usd) == (None, 0)
    assert json.dumps(refusal.body) in body


@pytest.mark.parametrize(
    "body",
    [
        format_stream({"choices": [{"delta": {"content": "[]"}}], "usage": None}, {"usage": USAGE})
        + "data: [DONE]\r\n\r\n",
        *(
            json.dumps({"choices": [{"message": {"content": None, field: "[]"}}], "usage": USAGE})
            for field in ("reasoning_content", "reasoning", "unknown_field")
        ),
    ],
)
def test_nonstandard_body_is_stored_once_with_usage(workspace, server, body):
    server.respond = lambda call: RawResponse(200, body)
    collect_twice(workspace, server)
    assert len(server.calls) == 4
    rows = workspace.sql("select distinct failure, charged_usd, body from raw.attempts")
    assert rows == [(None, pytest.approx(0.003), body)]


def test_partial_dashscope_response_is_billed_timeout(workspace, server):
    call_indexes = count()
    headers = {"X-DashScope-PartialResponse": "true"}
    server.respond = lambda call: (
        build_valid_selection(call)
        if next(call_indexes)
        else RawResponse(200, ModelResponse('[{"c').build_body(call), headers)
    )
    collect_twice(workspace, server, "qwen")
    assert count_failures(workspace) == {"timeout": 1}
    assert get_response_histogram(workspace) == {1: 4}
    assert workspace.sql("select min(charged_usd) > 0 from raw.attempts") == [(True,)]


@pytest.mark.parametrize(
    ("provider", "status", "body", "expected_failure"),
    [
        ("openai", 401, "", "auth"),
        ("anthropic", 402, "", "quota"),
        ("anthropic", 429, '"error_code": "enforced_spend_limit_reached"', "quota"),
        ("anthropic", 400, "Your credit balance is too low", "quota"),
        ("google", 400, '"reason": "API_KEY_INVALID"', "auth"),
        ("google", 429, '"quotaId": "GenerateRequestsPerDayPerProject"', "quota"),
        ("google", 429, '"quotaId": "GenerateRequestsPerMinutePerProject"', "rate_limited"),
        ("qwen", 400, '"code": "Arrearage"', "quota"),
        ("openai", 413, "", "rejected"),
        ("openai", 429, '{"error": {"code": "project_spend_limit_exceeded"}}', "quota"),
        ("openai", 429, '{"error": {"code": "organization_usage_limit_exceeded"}}', "quota"),
        ("openai", 400, "You have reached your specified API usage limits.", "quota"),
        ("openai", 400, "You have reached your specified workspace API usage limits.", "quota"),
        ("openai", 429, '{"error": {"code": "rate_limit_exceeded"}}', "rate_limited"),
        ("openai", 403, '{"error": {"code": 403, "metadata": {"provider_name": "x"}}}', "auth"),
        (
            "openai",
            200,
            format_stream({"choices": [{"delta": {}}]}, {"error": {"code": 502}}),
            "error_in_body",
        ),
        ("openai", 200, "<html>\ndata: none\n</html>", "not_json"),
    ],
)
def test_error_maps_to_failure_code(provider, status, body, expected_failure):
    result = classify_response(OfflineProvider(provider=provider), Response(status, body))
    assert result.failure == expected_failure


@given(JSON_VALUES, st.sampled_from(["openai", "anthropic", "google"]), st.sampled_from([200, 400]))
def test_arbitrary_json_is_classified_with_nonnegative_usage(body, envelope, status):
    provider = OfflineProvider(envelope, provider=envelope)
    usage = classify_response(provider, Response(status, "x"), body).usage
    assert usage is None or min(usage) >= 0
