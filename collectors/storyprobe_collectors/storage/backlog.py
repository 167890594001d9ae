"""The requests of a plan that have no response in `raw` yet."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import filterfalse, zip_longest
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from storyprobe_collectors.config.compatibility import find_incompatibility
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.identity import format_request_id, parse_request_id
from storyprobe_collectors.request import Arm, Plan, Request
from storyprobe_collectors.storage.open_batches import list_open_batches
from storyprobe_collectors.storage.sql import fetch_column, fetch_rows

# Maximum number of recent request ids retained per model for validity checks.
MAX_RECENT_REQUESTS = 1_000
# Number of a paid model's responses that are checked before more requests are sent.
INITIAL_RESPONSE_COUNT = 8
SAMPLED_PROMPT_COUNT = 200
# Units are joined into strings, because lists would take 100 MB per million.
HISTORY_QUERY = """select arm_id, coalesce(string_agg(unit, ' ') filter (failure is null), ''),
    coalesce(string_agg(unit, ' ') filter (failure in ('rejected', 'auth')), '')
from raw_arm_attempts where study = $study group by arm_id"""
# A billed response counts even if it has no content.
RECENT_REQUESTS_QUERY = """select request_id from raw_arm_attempts
where (failure is null or (failure = 'no_content' and billed_input_tokens > 0))
    and arm_id in $arm_ids
order by load_order desc limit $limit"""


class Job(NamedTuple):
    arm: Arm
    unit: str
    # The number of responses that the request already has.
    response_index: int = 0


class Backlog:
    def __init__(
        self, db: DuckDBPyConnection | None, plan: Plan, resend: Mapping[str, int] | None = None
    ) -> None:
        """`resend` maps each invalid request's id to its response count at validation time."""
        self.plan = plan
        self.batches = list_open_batches(db, plan.study.name) if db else []
        self.units: dict[Arm, list[str]] = {}
        # The models that have a response, or a batch that may return one.
        self.started_models = {batch.model for batch in self.batches}
        self._resend = resend or {}
        self._rejected_ids: set[str] = set()
        self._find_pending_units(db)
        self.blocked_models: dict[str, str] = {}
        for model in plan.models:
            reason = find_incompatibility(model, model.name in self.started_models)
            if reason:
                self.blocked_models[model.name] = reason
        self.blocked_models |= plan.blocked_models

    def list_paid_models(self) -> list[ModelConfig]:
        """Return the paid models to which a request would be sent."""
        models = (model for model in self.plan.models if model.name not in self.blocked_models)
        return [model for model in models if model.is_paid and self.count_unsent(model.name)]

    def count_unsent(self, model_name: str) -> int:
        return sum(len(units) for arm, units in self.units.items() if arm.model.name == model_name)

    def count_pending(self, model_name: str) -> int:
        batched_count = sum(len(b.intents) for b in self.batches if b.model == model_name)
        return self.count_unsent(model_name) + batched_count

    def sample_requests(self, arm: Arm) -> list[Request]:
        units = self.units[arm]
        stride = max(len(units) // max(SAMPLED_PROMPT_COUNT // len(self.plan.arms), 1), 1)
        return [self.plan.build_request(arm, unit) for unit in units[stride // 2 :: stride]]

    def iterate_jobs(self, model_name: str) -> Iterator[Job]:
        """Yield jobs round-robin by arm, so that stopping early leaves a balanced design.

        Previously rejected requests come last, because consecutive rejections stop the model.
        """
        arms = [arm for arm in self.units if arm.model.name == model_name]
        rejected_jobs = []
        for units in zip_longest(*(self.units[arm] for arm in arms)):
            for arm, unit in zip(arms, units, strict=True):
                if unit is None:
                    continue
                request_id = format_request_id(arm.id, unit)
                job = Job(arm, unit, self._resend.get(request_id, 0))
                if request_id in self._rejected_ids:
                    rejected_jobs.append(job)
                else:
                    yield job
        yield from rejected_jobs

    def read_recent_request_ids(self, db: DuckDBPyConnection, model: ModelConfig) -> list[str]:
        """Return the ids of the model's latest responses, oldest first."""
        arm_ids = {arm.id for arm in self.plan.arms if arm.model is model}
        # A resend follows a correction, so the validity check uses only new responses.
        if any(parse_request_id(request_id)[0] in arm_ids for request_id in self._resend):
            return []
        ids = fetch_column(db, RECENT_REQUESTS_QUERY, arm_ids=arm_ids, limit=MAX_RECENT_REQUESTS)
        return ids[::-1]

    def _find_pending_units(self, db: DuckDBPyConnection | None) -> None:
        batched_ids = {i.request_id for batch in self.batches for i in batch.intents.values()}
        rows = fetch_rows(db, HISTORY_QUERY, study=self.plan.study.name) if db else []
        units_by_arm_id = {arm_id: unit_lists for arm_id, *unit_lists in rows}
        for arm in self.plan.arms:
            completed_units, rejected_units = units_by_arm_id.get(arm.id, ("", ""))
            response_counts = Counter(completed_units.split())
            if response_counts:
                self.started_models.add(arm.model.name)
            self._rejected_ids.update(format_request_id(arm.id, u) for u in rejected_units.split())
            units = self.plan.list_units(arm)
            self.units[arm] = []
            for unit in units if self._resend else filterfalse(response_counts.__contains__, units):
                request_id = format_request_id(arm.id, unit)
                # A count above the value in `resend` means that another collector resent it.
                is_pending = response_counts.get(unit, 0) == self._resend.get(request_id, 0)
                if is_pending and request_id not in batched_ids:
                    self.units[arm].append(sys.intern(unit))
