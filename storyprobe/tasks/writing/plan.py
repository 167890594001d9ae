"""A writing study expanded to arms and requests.

A story's unit is its replication number. Checks and embeddings depend on stories, so SQL
generates their units: a check's unit is its story's key, `_` and a hash of its constraints.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Self

from duckdb import DuckDBPyConnection

from storyprobe.config.study import TaskConfig
from storyprobe.io.library import Library, load_library
from storyprobe.tasks.base import DependentStep, StoredRequest, TaskPlan
from storyprobe.tasks.randomness import shuffle_items
from storyprobe.tasks.selection.config import SelectionConfig
from storyprobe.tasks.writing import prompt
from storyprobe.tasks.writing.config import WritingConfig
from storyprobe.tasks.writing.linked_study import check_linked_writers, load_linked_study
from storyprobe.tasks.writing.premises import read_premises
from storyprobe.tasks.writing.progress import StoredCounts, read_stored_counts
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import Document, hash_content
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.request import Arm, DependentEstimate, Request

if TYPE_CHECKING:
    from storyprobe.tasks.writing.simulator import WritingSimulator

DEPENDENT_STEPS = {
    "check": DependentStep(["story"], "checks"),
    "embedding": DependentStep(["story"], "embeddings"),
}
# Retrying stories with these statuses would bias the sample. models/writing has the same list.
FINAL_STATUSES = {"story": ["refused", "truncated", "empty", "unfinished"]}
CHARS_PER_WORD = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class WritingPlan(TaskPlan):
    final_statuses = FINAL_STATUSES
    study: WritingConfig
    library: Library
    premises: list[str]
    stored_counts: StoredCounts = field(default_factory=StoredCounts)
    linked_study: SelectionConfig | None = None

    @classmethod
    def create(cls, study: TaskConfig) -> Self:
        assert isinstance(study, WritingConfig)
        library = load_library(study.library)
        return cls(
            study=study,
            subject=library.to_document(),
            prerequisite_paths=[study.preferences] if isinstance(study.preferences, Path) else [],
            library=library,
            premises=read_premises(study.premises) if study.premises else [],
        )

    def apply_stored_data(self, db: DuckDBPyConnection | None) -> Self:
        linked_study = load_linked_study(self.study, self.subject.id, db)
        counts = read_stored_counts(db, self.study.name) if db else StoredCounts()
        warnings = check_linked_writers(self.study, linked_study)
        return replace(self, linked_study=linked_study, stored_counts=counts, warnings=warnings)

    def build_arms(self) -> list[Arm]:
        study = self.study
        writers, judges, embedders = map(study.list_models, study.roles)
        element_count = len(self.library.elements)
        has_assigned_checks = writers and judges and "assigned" in study.conditions
        if has_assigned_checks and self._checks_per_story <= element_count:
            raise UserError(
                f"checks_per_story must exceed {element_count}, got {self._checks_per_story}: each"
                " element has one assigned check, and blinding requires unassigned checks."
            )
        return [
            *(self._build_writer_arm(m, c) for m in writers for c in study.conditions),
            *map(self._build_judge_arm, judges),
            *(Arm(study.identity, m, {"step": "embedding"}, template="{story}") for m in embedders),
        ]

    @cached_property
    def dependent_steps(self) -> dict[str, DependentStep]:
        return DEPENDENT_STEPS

    @cached_property
    def _templates(self) -> dict[str, str]:
        return prompt.load_templates(self.study.prompts)

    @property
    def _checks_per_story(self) -> int:
        return min(self.study.checks_per_story, len(self.library.constraints))

    def list_documents(self) -> Iterator[Document]:
        yield self.subject
        if self.premises:
            yield self._premises_document

    def list_units(self, arm: Arm) -> Sequence[str]:
        if arm.step in DEPENDENT_STEPS:
            return list(self.dependents.ready.get(arm.id, ()))
        return [str(number) for number in range(1, self.study.replications + 1)]

    def build_request(self, arm: Arm, unit: str) -> Request:
        if arm.step in DEPENDENT_STEPS:
            [parent_id], inputs_json = self.dependents.ready[arm.id][unit]
            inputs = json.loads(inputs_json)
            options = inputs.pop("options", None)
        else:
            parent_id = None
            story_index = int(unit) - 1
            inputs = {"words": self.study.words}
            if self.premises:
                inputs["premise"] = self.premises[story_index % len(self.premises)]
            is_assigned = arm.factors["condition"] == "assigned"
            options = self._assign_constraints(story_index) if is_assigned else None
        constraint_texts = [self.library.constraints[ordinal - 1].text for ordinal in options or ()]
        schema = None if arm.model.structured is False else arm.schema
        if schema and arm.model.provider == "transformers":
            schema = prompt.build_constrained_schema(inputs["story"], len(constraint_texts))
        message = prompt.render_message(arm.template, inputs, constraint_texts)
        return Request(arm, unit, message, schema, options, inputs, parent_attempt_id=parent_id)

    @staticmethod
    def render_stored_prompt(request: StoredRequest, get_document: Callable[[str], str]) -> str:
        options = request.options
        library = json.loads(get_document(request.terms["the library"])) if options else []
        constraint_texts = [library[ordinal - 1]["text"] for ordinal in options]
        return prompt.render_message(request.template, request.inputs, constraint_texts)

    def estimate_output_tokens(self, arm: Arm) -> tuple[int, int]:
        if arm.step == "story":
            return self.study.words, 2 * self.study.words
        check_count = self._mean_checks_per_request if arm.step == "check" else 0
        return ceil(15 * check_count), ceil(60 * check_count)

    def estimate_dependent_requests(self, arm: Arm) -> DependentEstimate:
        if arm.step not in DEPENDENT_STEPS or self.dependents.is_final:
            return DependentEstimate()
        study = self.study
        generated_count = study.replications * sum(a.step == "story" for a in self.arms)
        story_count = generated_count + self.stored_counts.imported_count
        # Per stored story: the number of checks that no stored request covers.
        check_counts = self.stored_counts.check_counts.get(arm.id, ())
        missing_counts = [max(self._checks_per_story - count, 0) for count in check_counts]
        if self.dependents.ready:
            missing_counts = [0] * len({unit.partition("_")[0] for unit in self.list_units(arm)})
        pending_count = max(story_count - len(missing_counts), 0)
        if arm.step == "embedding":
            opening_chars = study.opening_words * CHARS_PER_WORD
            return DependentEstimate(pending_count, pending_count, opening_chars)
        missing_counts += [self._checks_per_story] * pending_count
        request_count = sum(ceil(count / study.checks_per_call) for count in missing_counts)
        generated_chars = generated_count * study.words * CHARS_PER_WORD
        total_chars = generated_chars + self.stored_counts.imported_chars
        line_chars = fmean(len(constraint.text) + 4 for constraint in self.library.constraints)
        prompt_chars = len(arm.system_prompt + arm.template) + total_chars / max(story_count, 1)
        prompt_chars += self._mean_checks_per_request * line_chars
        return DependentEstimate(request_count, request_count, round(prompt_chars))

    def simulate_response(self, request: Request, response_index: int) -> tuple[str, bool]:
        return self._simulator.simulate_response(request, response_index)

    @property
    def _mean_checks_per_request(self) -> float:
        return self._checks_per_story / ceil(self._checks_per_story / self.study.checks_per_call)

    @cached_property
    def _premises_document(self) -> Document:
        return Document("premises", json.dumps(self.premises, ensure_ascii=False))

    @cached_property
    def _simulator(self) -> WritingSimulator:
        from storyprobe.tasks.writing.simulator import WritingSimulator

        return WritingSimulator(self.study, self.library, self.linked_study)

    def _assign_constraints(self, story_index: int) -> list[int]:
        """Draw one constraint per element without replacement, identically for all writers."""
        ordinals = []
        for element, candidates in self.library.elements.items():
            cycle, offset = divmod(story_index, len(candidates))
            ordinals.append(shuffle_items(candidates, self.study.seed, element, cycle)[offset])
        return shuffle_items(ordinals, self.study.seed, "order", story_index)

    def _build_writer_arm(self, model: ModelConfig, condition: str) -> Arm:
        system_prompt = self._templates["writer"]
        has_premise = bool(self.premises)
        template = prompt.build_story_template(self._templates, condition, has_premise=has_premise)
        terms = self._build_shared_terms() | {
            "words": self.study.words,
            "the premises": self._premises_document.id if has_premise else None,
            f"the prompt of {condition} stories": hash_content(system_prompt, template),
        }
        factors = {"step": "story", "condition": condition}
        return Arm(self.study.identity, model, factors, system_prompt, template, terms)

    def _build_judge_arm(self, model: ModelConfig) -> Arm:
        system_prompt = self._templates["judge"]
        template = self._templates["check"]
        terms = self._build_shared_terms()
        # Keyed by model name, so that a new judge can use different terms on the same stories.
        terms[f"model {model.name!r} as judge"] = {
            "the prompt": hash_content(system_prompt, template, prompt.SCHEMA),
            "checks_per_call": self.study.checks_per_call,
        }
        identity, factors = self.study.identity, {"step": "check"}
        return Arm(identity, model, factors, system_prompt, template, terms, schema=prompt.SCHEMA)

    def _build_shared_terms(self) -> JsonObject:
        terms: JsonObject = {"the seed": self.study.seed, "the library": self.subject.id}
        if self.study.is_synthetic:
            terms["[simulation]"] = self.study.simulation.model_dump(exclude_defaults=True)
        return terms
