"""Parses a paid model's latest responses with the marts' SQL, before more requests are sent."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import duckdb

from storyprobe.pipeline.build import open_current_marts
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.execution.context import Console
from storyprobe_collectors.storage.sql import fetch_rows

NEW_NAME_HINT = "under a new model `name`"
HINTS_BY_STATUS = {
    "wrong_model": "If {served} is the intended model, add `served_as = [{served}]` to its"
    " [[models]] table, which makes these responses valid. Otherwise, the model may be retired.",
    "truncated": f"Raise `max_output_tokens`, or lower the reasoning effort, {NEW_NAME_HINT}.",
    "prompt_cut": "Increase the server's context window, then collect with `--reask 1`.",
    "refused": "The provider refuses these prompts. Reword the prompts in a new study.",
    "empty": "Check the server's chat template and settings. Then collect with `--reask 1`, or"
    f" {NEW_NAME_HINT} if the task never resends such responses.",
    "unfinished": f"The finish reason is unknown. Use another server, {NEW_NAME_HINT}.",
    "failed": "The responses have no content. Inspect `raw.attempts.body` and the server.",
}
DEFAULT_HINT = f"Try `structured = true` {NEW_NAME_HINT}, or a clearer prompt in a new study."


class ParsedResponse(NamedTuple):
    request_id: str
    status: str
    served_model: str | None
    text: str | None


@dataclass
class ValidityMonitor:
    """The pipeline's implementation of the collector's `ValidityCheck`."""

    warehouse_path: Path
    console: Console
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _pending_ids: set[str] = field(default_factory=set)
    _responses: dict[str, ParsedResponse] = field(default_factory=dict)

    async def find_stop_reason(
        self,
        model: str,
        request_ids: list[str],
        sanitize: Callable[[str], str],
        is_first_check: bool,
    ) -> str | None:
        try:
            responses = await self._get_responses(request_ids)
        except (UserError, OSError, duckdb.Error) as error:
            if not is_first_check:
                self.console.notify(f"{model} continues without this validity check. {error}")
                return None
            return (
                "the responses are stored, but the validity check could not parse them. Fix the"
                f" error below and collect again, or pass --keep-buying.\n{str(error).strip()}"
            )
        if not responses or any(response.status == "valid" for response in responses):
            return None
        return _describe_invalid_responses(responses, sanitize)

    def parse_responses(self, request_ids: list[str]) -> list[ParsedResponse]:
        sql = """select calls.request_id, status, calls.served_model, coalesce(refusal, text)
            from calls left join responses using (attempt_id) where calls.request_id in $ids"""
        with open_current_marts(self.warehouse_path) as db:
            return [ParsedResponse(*row) for row in fetch_rows(db, sql, ids=request_ids)]

    async def _get_responses(self, request_ids: list[str]) -> list[ParsedResponse]:
        """Parsing requires a dbt build, so concurrent callers share one build."""
        self._pending_ids.update(request_ids)
        async with self._lock:
            if self._pending_ids.intersection(request_ids):
                batch_ids = list(self._pending_ids)
                responses = await asyncio.to_thread(self.parse_responses, batch_ids)
                self._responses |= {response.request_id: response for response in responses}
                self._pending_ids.difference_update(batch_ids)
        return [self._responses[key] for key in request_ids if key in self._responses]


def _describe_invalid_responses(
    responses: list[ParsedResponse], sanitize: Callable[[str], str]
) -> str:
    status_counts = Counter(response.status for response in responses).most_common()
    example = next(response for response in responses if response.status == status_counts[0][0])
    served_model = json.dumps(sanitize(example.served_model or ""), ensure_ascii=False)
    return (
        f"none of its latest {len(responses)} responses is valid"
        f" ({', '.join(f'{count} {status}' for status, count in status_counts)}).\n"
        f"  Example ({example.request_id}): {sanitize(example.text or '') or '(no text)'}\n"
        f"  {HINTS_BY_STATUS.get(example.status, DEFAULT_HINT).format(served=served_model)}\n"
        "  To continue anyway, pass --keep-buying."
    )
