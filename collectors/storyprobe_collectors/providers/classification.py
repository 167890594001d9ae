"""Classifies a response for retries and billing. SQL parses its content."""

import re
from typing import Any, NamedTuple

from storyprobe_collectors.json_values import get_json_path, parse_json
from storyprobe_collectors.providers.base import Provider, Response
from storyprobe_collectors.providers.usage import NOT_BILLED, TokenUsage, parse_usage

# Not retried: `FATAL_FAILURES` stop the model, and `REJECTED` fails a single request.
FATAL_FAILURES = ("auth", "quota", "not_found", "redirect")
REJECTED = "rejected"
STATUSES_BY_FAILURE = {
    "auth": (401, 403),
    "quota": (402,),
    "not_found": (404, 405, 410),
    "unreachable": (407,),
    "timeout": (408,),
    "server_error": (409,),
    "rate_limited": (429,),
    "overloaded": (503, 529),
}
# A gateway failed, but the upstream model may have completed the request.
GATEWAY_STATUSES = (502, 504, 524)
INVALID_KEY_PATTERN = re.compile("API_KEY_INVALID|API key not valid|API key expired")
QUOTA_PATTERN = re.compile(
    "insufficient_quota|credit_balance_exhausted|billing_hard_limit_reached"
    "|(spend|usage)_limit_(reached|exceeded)|specified .{0,30}usage limits|Key limit exceeded"
    "|credit balance is too low|PerDay|Arrearage"
)
# A moderation error counts as the provider's response, and is not retried.
MODERATION_CODES = ["content_filter", "content_policy_violation", "invalid_prompt"]
MODERATION_CODES += ["data_inspection_failed", "DataInspectionFailed"]
# Some servers stream even if the request does not set `stream`.
STREAM_EVENT_PATTERN = re.compile(r"^data:(.*)", re.MULTILINE)


class AttemptResult(NamedTuple):
    # None if the provider returned a model response, valid or not.
    failure: str | None
    # None if the attempt may have been billed for an unknown amount.
    usage: TokenUsage | None = None
    message: str = ""

    @property
    def has_billed_tokens(self) -> bool:
        return bool(self.usage and self.usage.input)


def classify_response(provider: Provider, response: Response, body: Any = None) -> AttemptResult:
    """Return the failure code and usage. For a batch item, pass the parsed response as `body`."""
    if response.transport_failure:
        usage = NOT_BILLED if response.transport_failure == "unreachable" else None
        return AttemptResult(response.transport_failure, usage, response.body)
    body = parse_json(response.body) if body is None else body
    status = response.status or 200
    usage = parse_usage(body, provider.envelope)
    if status < 500 and _is_moderation_error(body):
        return AttemptResult(None, usage or NOT_BILLED)
    if status >= 300:
        failure = _classify_http_error(status, response.body, provider.model.service)
        usage = None if status in GATEWAY_STATUSES else NOT_BILLED
        return AttemptResult(failure, usage, _format_error(response, body))
    if provider.envelope == "embedding" or response.is_oversized:
        return AttemptResult(None)
    if response.headers.get("x-dashscope-partialresponse", "").lower() == "true":
        return AttemptResult("timeout", usage, "DashScope truncated the response after 300 s.")
    if body is None:
        events = list(filter(None, map(parse_json, STREAM_EVENT_PATTERN.findall(response.body))))
        if events:
            return _classify_stream(response, events, provider.envelope)
    if not isinstance(body, dict):
        failure = "not_json" if response.body.strip() else "empty_body"
    elif _is_error(body):
        failure = "error_in_body"
    elif not _has_content(body, provider.envelope):
        failure = "no_content"
    else:
        return AttemptResult(None, usage)
    return AttemptResult(failure, usage, _format_error(response, body))


def _classify_stream(response: Response, events: list[Any], envelope: str) -> AttemptResult:
    usage = next(filter(None, (parse_usage(event, envelope) for event in reversed(events))), None)
    error = next(filter(_is_error, events), None)
    if not error or _is_moderation_error(error):
        return AttemptResult(None, usage)
    return AttemptResult("error_in_body", usage, _format_error(response, error))


def _classify_http_error(status: int, body_text: str, service: str) -> str:
    if service == "qwen":
        # DashScope uses this code for its per-minute rate limit.
        body_text = body_text.replace("insufficient_quota", "")
    if status < 400:
        return "redirect"
    if status in (400, 403, 429) and QUOTA_PATTERN.search(body_text):
        return "quota"
    if status == 400 and INVALID_KEY_PATTERN.search(body_text):
        return "auth"
    failures = (name for name, statuses in STATUSES_BY_FAILURE.items() if status in statuses)
    return next(failures, REJECTED if status < 500 else "server_error")


def _is_moderation_error(body: Any) -> bool:
    code = get_json_path(body, "error", "code") or get_json_path(body, "code")
    # OpenRouter has no moderation error code, and reports flags in `metadata` instead.
    flags = (get_json_path(body, "error", "metadata", key) for key in ("reasons", "flagged_input"))
    return code in MODERATION_CODES or any(flags)


def _is_error(body: Any) -> bool:
    choice = get_json_path(body, "choices", 0)
    has_error = bool(get_json_path(body, "error") or get_json_path(choice, "error"))
    return has_error or get_json_path(choice, "finish_reason") == "error"


def _has_content(body: Any, envelope: str) -> bool:
    if envelope == "anthropic":
        return isinstance(body.get("content"), list)
    if envelope == "google":
        block_reason = get_json_path(body, "promptFeedback", "blockReason")
        return bool(get_json_path(body, "candidates", 0) or block_reason)
    choice = get_json_path(body, "choices", 0)
    # Any non-empty field counts: SQL selects the text field, and a retry would not change it.
    message = get_json_path(choice, "message")
    return (
        get_json_path(message, "content") is not None
        or (isinstance(message, dict) and any(message[key] for key in message if key != "role"))
        or bool(get_json_path(choice, "text") or get_json_path(choice, "delta"))
        or get_json_path(choice, "finish_reason") in ("length", "content_filter")
    )


def _format_error(response: Response, body: Any) -> str:
    message = get_json_path(body, "error", "message")
    return f"HTTP {response.status}: {message if isinstance(message, str) else response.body}"
