"""The `responses` mart on well-formed and malformed bodies, built in one warehouse."""

import json
from dataclasses import replace

import pytest

from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.storage import plans, warehouse
from storyprobe_collectors.storage.journal import open_journal
from storyprobe_collectors.storage.records import AttemptRecord, RequestRecord
from tests.collectors.helpers import write_study
from tests.workspace import Workspace

pytestmark = pytest.mark.xdist_group("responses_mart")
# (provider, model, base_url) by name. No request is sent: the bodies are appended to the journal.
MODELS = {
    "local": ("openai-compatible", "llama", "http://127.0.0.1:1/v1"),
    "lan": ("openai-compatible", "llama", "http://192.168.1.9/v1"),
    "router": ("openai-compatible", "vendor/big", "https://router.invalid/v1"),
    "sonnet": ("openai-compatible", "anthropic/claude-sonnet-4.6", "https://router.invalid/v1"),
    "llama": ("openai-compatible", "llama3.3-70b:fireworks-ai", "https://router.invalid/v1"),
    "azure": ("openai-compatible", "my-deployment", "https://router.invalid/v1"),
    "preview": ("google", "gemini-2.5-pro-preview-03-25", None),
    "gpt": ("openai", "gpt-5", None),
    "pinned": ("openai", "gpt-5-2025-08-07", None),
    "claude": ("anthropic", "claude-opus-4-0", None),
    "gemini": ("google", "gemini-2.5-pro", None),
    "flash": ("google", "gemini-flash-latest", None),
    "qwen": ("qwen", "qwen-max-latest", None),
}


def format_chat_body(
    content="Hi", finish_reason="stop", prompt_tokens=5000, model=None, **message_fields
):
    choice = {"message": {"content": content} | message_fields, "finish_reason": finish_reason}
    return json.dumps(
        {"model": model, "choices": [choice], "usage": {"prompt_tokens": prompt_tokens}}
    )


def format_claude_body(model, stop_reason="end_turn", usage=None):
    content = [{"type": "text", "text": "Hi"}]
    return json.dumps(
        {"model": model, "content": content, "stop_reason": stop_reason, "usage": usage}
    )


def format_gemini_body(model):
    candidate = {"content": {"parts": [{"text": "Hi"}]}, "finishReason": "STOP"}
    return json.dumps({"modelVersion": model, "candidates": [candidate]})


def format_stream(*text_deltas, finish_reason="stop"):
    chunks = [
        {"choices": [{"delta": {"content": part}, "finish_reason": None}]} for part in text_deltas
    ]
    chunks += [
        {"choices": [{"delta": {}, "finish_reason": finish_reason}], "usage": None},
        {"choices": [], "usage": {"prompt_tokens": 5000, "completion_tokens": 2}},
    ]
    events = [": waiting", *(f"data: {json.dumps(chunk)}" for chunk in chunks), "data: [DONE]"]
    return "\r\n\r\n".join(events)


DEEPLY_NESTED_JSON = "[" * 200_000 + "]" * 200_000
CACHED_USAGE = {"input_tokens": 1100, "cache_read_input_tokens": 3900}
# (model name, body, expected `fault`) by case name.
CASES = {
    "html": ("local", "<html>", "failed"),
    "empty body": ("local", "", "failed"),
    "number body": ("local", "3", "failed"),
    "wrong types": ("local", '{"choices": {"a": 1}, "usage": "x", "model": []}', "failed"),
    "deep body": ("local", DEEPLY_NESTED_JSON, "failed"),
    "deep content": ("local", format_chat_body("X").replace('"X"', DEEPLY_NESTED_JSON), "empty"),
    "deep extra": ("local", format_chat_body(extra="X").replace('"X"', DEEPLY_NESTED_JSON), None),
    "non-numeric usage": ("local", format_chat_body(prompt_tokens={"a": 1}), None),
    "overflowing usage": ("local", format_chat_body(prompt_tokens=10**30), None),
    "parts": (
        "local",
        format_chat_body([{"type": "thinking"}, {"type": "text", "text": "Hi"}]),
        None,
    ),
    "surrogates": ("local", format_chat_body("\ud83d a \ude00 😀 \\ud83d"), None),
    "aborted": ("local", format_chat_body(finish_reason="abort"), "failed"),
    "unknown finish": ("local", format_chat_body(finish_reason="done"), None),
    "upstream finish reason": ("local", format_chat_body(finish_reason="MAX_TOKENS"), "truncated"),
    "streamed": ("local", format_stream("H", "i"), None),
    "truncated stream": ("local", format_stream("H", finish_reason="length"), "truncated"),
    "malformed stream event": ("local", format_stream("H", "i").replace('"H"', '"H'), "failed"),
    "inline reasoning": ("local", format_chat_body("<think>Hm.</think>\nHi<|im_end|>"), None),
    "reasoning only": ("local", format_chat_body("", reasoning_content="Hm."), "empty"),
    "flagged": ("router", '{"error": {"code": 403, "metadata": {"reasons": ["x"]}}}', "refused"),
    "invalid prompt": ("gpt", '{"error": {"code": "invalid_prompt"}}', "refused"),
    "filtered": ("azure", '{"error": {"code": "content_filter"}}', "refused"),
    "inspected": ("qwen", '{"code": "DataInspectionFailed"}', "refused"),
    "other error": ("router", '{"error": {"code": 403}}', "failed"),
    "reordered words": (
        "sonnet",
        format_chat_body(model="anthropic/claude-4.6-sonnet-20260217"),
        None,
    ),
    "reordered digits": (
        "sonnet",
        format_chat_body(model="anthropic/claude-sonnet-6.4"),
        "wrong_model",
    ),
    "fallback": ("sonnet", format_chat_body(model="openai/gpt-5"), "wrong_model"),
    "alternative spelling": ("llama", format_chat_body(model="llama-3.3-70b"), None),
    "other size": ("llama", format_chat_body(model="llama-3.3-8b"), "wrong_model"),
    "served as": ("azure", format_chat_body(model="gpt-4o-2024-11-20"), None),
    "not served as": ("azure", format_chat_body(model="gpt-4o-mini"), "wrong_model"),
    "preview ended": ("preview", format_gemini_body("gemini-2.5-pro"), "wrong_model"),
    "blank": ("local", format_chat_body(" \n\u00a0"), "empty"),
    "reasoning reaches limit": ("gpt", format_chat_body(None, "length"), "truncated"),
    "refusal": ("gpt", format_chat_body(None, refusal="No."), "refused"),
    "moderation": ("qwen", '{"error": {"code": "data_inspection_failed"}}', "refused"),
    "blocked": ("gemini", '{"promptFeedback": {"blockReason": "OTHER"}}', "refused"),
    "schema failed": ("claude", format_claude_body(None, "schema_enforcement_failed"), "failed"),
    "truncated prompt": ("local", format_chat_body(prompt_tokens=2050), "prompt_cut"),
    "truncated prompt and output": (
        "gpt",
        format_chat_body(finish_reason="length", prompt_tokens=2050),
        "prompt_cut",
    ),
    "prompt at context window size": ("local", format_chat_body(prompt_tokens=4096), "prompt_cut"),
    "efficient tokenizer": ("local", format_chat_body(prompt_tokens=4000), None),
    "hosted power of two": ("gpt", format_chat_body(prompt_tokens=4096), None),
    "zero prompt tokens": ("local", format_chat_body(prompt_tokens=0), None),
    "uncached only": ("local", format_chat_body(prompt_tokens=12), None),
    "separate cache count": ("claude", format_claude_body(None, usage=CACHED_USAGE), None),
    "file name as model": ("local", format_chat_body(model="x-q4.bin"), None),
    "private network server": ("lan", format_chat_body(model="other"), None),
    "routed": ("router", format_chat_body(model="Big"), None),
    "misrouted": ("router", format_chat_body(model="vendor/small"), "wrong_model"),
    "snapshot": ("gpt", format_chat_body(model="gpt-5-2025-08-07"), None),
    "smaller": (
        "gpt",
        format_chat_body(model="gpt-5-mini-2025-08-07", prompt_tokens=2050),
        "wrong_model",
    ),
    "newer": ("gpt", format_chat_body(model="gpt-5.2"), "wrong_model"),
    "other snapshot": ("pinned", format_chat_body(model="gpt-5-2026-01-01"), "wrong_model"),
    "claude snapshot": ("claude", format_claude_body("claude-opus-4-20250514"), None),
    "claude successor": ("claude", format_claude_body("claude-opus-4-1-20250805"), "wrong_model"),
    "prefixed": ("gemini", format_gemini_body("models/gemini-2.5-pro"), None),
    "rerouted": ("gemini", format_gemini_body("gemini-3.8-flash"), "wrong_model"),
    "latest alias": ("flash", format_gemini_body("gemini-3.8-flash"), None),
    "latest alias with other tier": (
        "flash",
        format_gemini_body("gemini-3.5-flash-lite"),
        "wrong_model",
    ),
    "latest": ("qwen", format_chat_body(model="qwen-max-2025-01-25"), None),
}


def store_cases(workspace, plan, case_names):
    """Store one attempt per case, with the case name as `attempt_id`."""
    arms = {arm.model.name: arm for arm in plan.arms}
    with open_journal(workspace.path, "s") as journal:
        with warehouse.open_read_only(workspace.path) as db:
            plans.store_plan(db, journal, plan)
        for name in case_names:
            model, body, _ = CASES[name]
            request = plan.build_request(arms[model], str(list(CASES).index(name) + 1))
            # The size of a prompt of about 5,000 tokens.
            record = RequestRecord.from_request(request)
            journal.append(replace(record, prompt_chars=22_000, prompt_words=3_300))
            provider = MODELS[model][0]
            envelope = provider if provider in ("anthropic", "google") else "openai"
            journal.append(AttemptRecord(name, request.id, body, envelope=envelope))


@pytest.fixture(scope="module")
def built_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("responses"))
    model_tables = [
        f'[[models]]\nname = "{name}"\nprovider = "{provider}"\nmodel = "{model}"\n'
        + (f'base_url = "{url}"\n' if url else "")
        + ('served_as = ["gpt-4o-2024-11-20"]\n' if name == "azure" else "")
        for name, (provider, model, url) in MODELS.items()
    ]
    plan = load_plan(write_study(workspace, *model_tables, replications=len(CASES)))
    # The second build parses half of the cases incrementally.
    for offset in (0, 1):
        store_cases(workspace, plan, list(CASES)[offset::2])
        workspace.run("build")
    return workspace


def test_each_body_has_expected_fault(built_workspace):
    rows = built_workspace.sql("select attempt_id, fault from responses")
    assert len(rows) == len(CASES)
    assert dict(rows) == {name: fault for name, (_, _, fault) in CASES.items()}


def test_incremental_build_parses_only_new_bodies(built_workspace):
    assert built_workspace.sql("select count(distinct build_id) from responses") == [(2,)]


def test_text_is_extracted(built_workspace):
    texts = dict(built_workspace.sql("select attempt_id, text from responses"))
    assert texts["surrogates"] == " a  😀 \\ud83d"
    assert texts["parts"] == texts["deep extra"] == texts["claude snapshot"] == "Hi"
    assert texts["streamed"] == texts["inline reasoning"] == "Hi"


def test_stream_usage_is_parsed(built_workspace):
    query = "select input_tokens, output_tokens from responses where attempt_id = 'streamed'"
    assert built_workspace.sql(query) == [(5000, 2)]


def test_is_finished_requires_known_finish_reason(built_workspace):
    is_finished = dict(built_workspace.sql("select attempt_id, is_finished from responses"))
    assert (is_finished["streamed"], is_finished["unknown finish"]) == (True, False)


def test_truncated_prompt_invalidates_run(built_workspace):
    assert built_workspace.sql("select status from runs where attempt_id = 'truncated prompt'") == [
        ("prompt_cut",)
    ]
