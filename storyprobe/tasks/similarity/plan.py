"""A similarity study expanded to arms and requests.

A unit is a story's id, or `KEY_SAMPLE`, where KEY identifies three stories in presentation order.
SQL generates the units of dependent requests, with a hash of the parent attempts as SAMPLE.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from duckdb import DuckDBPyConnection

from storyprobe.config import templates
from storyprobe.config.study import TaskConfig
from storyprobe.tasks.base import DependentStep, TaskPlan
from storyprobe.tasks.similarity import methods, prompt, simulator
from storyprobe.tasks.similarity.config import SimilarityConfig
from storyprobe.tasks.similarity.dataset import TEXT_COLUMNS, Dataset, OrderedTriple, read_dataset
from storyprobe.tasks.similarity.methods import get_review_step, get_reviewed_step, split_method
from storyprobe.tasks.similarity.schemas import EXTRACTIONS, add_bounds, build_schema
from storyprobe.tasks.similarity.text_normalization import reuse_stored_stories
from storyprobe_collectors.config.model import ImportedModelConfig, ModelConfig
from storyprobe_collectors.identity import Document, hash_content
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.request import Arm, DependentEstimate, Request

# The approximate length of the parent responses that a dependent prompt quotes.
PARENT_RESPONSE_CHARS = 1_500


@dataclass(frozen=True, eq=False, kw_only=True)
class SimilarityPlan(TaskPlan):
    study: SimilarityConfig
    dataset: Dataset

    @classmethod
    def create(cls, study: TaskConfig) -> Self:
        assert isinstance(study, SimilarityConfig)
        templates.check_prompt_directory("similarity", study.prompts)
        dataset = read_dataset(study.data, study.stories, study.limit)
        document, warnings = dataset.document, dataset.warnings
        return cls(study=study, subject=document, warnings=warnings, dataset=dataset)

    def apply_stored_data(self, db: DuckDBPyConnection | None) -> Self:
        dataset = reuse_stored_stories(db, self.study.name, self.dataset) if db else self.dataset
        return replace(self, subject=dataset.document, warnings=dataset.warnings, dataset=dataset)

    def build_arms(self) -> list[Arm]:
        return [self._build_arm(m, step) for m in self.models for step in self._list_steps(m)]

    @cached_property
    def dependent_steps(self) -> dict[str, DependentStep]:
        steps = [arm.step for arm in self.arms]
        review_steps = list(filter(get_reviewed_step, steps))
        # With voting, any initial verdict can determine which responses are reviewed.
        source_steps = [s for s in steps if s not in (*review_steps, *EXTRACTIONS, "abstract")]
        dependencies = {"abstract": DependentStep([*EXTRACTIONS], "judgments of the extractions")}
        return dependencies | dict.fromkeys(review_steps, DependentStep(source_steps, "reviews"))

    def get_term_owner(self, term: str, changed_terms: Collection[str]) -> str | None:
        method = term.removeprefix("the prompt of ").partition("+")[0]
        return "method" if method in self.study.custom else None

    def list_documents(self) -> Iterator[Document]:
        # Ready requests come from marts built on this data set, so its stories are already stored.
        if not self.dependents.ready:
            yield from (Document("story", text) for text in self.dataset.texts.values())
        yield self.subject

    def list_units(self, arm: Arm) -> Sequence[str]:
        if arm.step in self.dependent_steps:
            return list(self.dependents.ready.get(arm.id, ()))
        if arm.step in EXTRACTIONS:
            return self._story_ids
        if arm.step == "embedding":
            return list(dict.fromkeys(self._story_ids + self.dataset.track_b_ids))
        is_voting_arm = arm.model.name in self.study.voters and arm.step == self.study.vote.method
        sample_numbers = range(1, self.study.vote.samples + 1) if is_voting_arm else [1]
        return [f"{key}_{number}" for number in sample_numbers for key in self._triples]

    def build_request(self, arm: Arm, unit: str) -> Request:
        key = unit.partition("_")[0]
        if arm.step in (*EXTRACTIONS, "embedding"):
            story_ids = {"text": key}
        else:
            story_ids = dict(zip(TEXT_COLUMNS, self._triples[key].story_ids, strict=True))
        template_values = {name: self.dataset.texts[id_] for name, id_ in story_ids.items()}
        inputs: JsonObject = {"stories": story_ids}
        parent_id = None
        if arm.step in self.dependent_steps:
            parent_ids, responses_json = self.dependents.ready[arm.id][unit]
            evidence = self._extract_evidence(arm.step, json.loads(responses_json))
            inputs |= {"parent_attempt_ids": parent_ids, "evidence": evidence}
            template_values |= evidence
            parent_id = parent_ids[0] if get_reviewed_step(arm.step) else None
        schema = None if arm.model.structured is False else arm.schema
        if schema and arm.model.provider == "transformers":
            schema = add_bounds(schema)
        message = templates.fill_template(arm.template, template_values)
        return Request(arm, unit, message, schema, inputs=inputs, parent_attempt_id=parent_id)

    def estimate_output_tokens(self, arm: Arm) -> tuple[int, int]:
        if arm.schema is None:
            return 0, 0
        types = [field.get("enum") or field["type"] for field in arm.schema["properties"].values()]
        syntax_tokens = 5 + 8 * len(types)
        text_field_count = types.count("string") + 2 * types.count("array")
        return syntax_tokens + 8 * text_field_count, 2 * syntax_tokens + 70 * text_field_count

    def simulate_response(self, request: Request, response_index: int) -> tuple[str, bool]:
        triple = self._triples.get(request.unit.partition("_")[0])
        return simulator.simulate_response(self.study, request, triple, response_index)

    def estimate_dependent_requests(self, arm: Arm) -> DependentEstimate:
        if arm.step not in self.dependent_steps or self.dependents.is_final:
            return DependentEstimate()
        min_count = max_count = len(self._triples)
        prompt_chars = len(arm.system_prompt) + len(arm.template) + PARENT_RESPONSE_CHARS
        if step := get_reviewed_step(arm.step):
            judge_count = self._list_steps_to_review(arm.model).count(step)
            max_count = judge_count * len(self.dataset.triples)
            is_always_reviewed = (step, "answer_review") in map(split_method, self.study.methods)
            min_count = max_count if is_always_reviewed else 0
            prompt_chars += 3 * (self.dataset.texts.byte_count // len(self.dataset.texts))
        known_count = len(self.list_units(arm)) or self.dependents.response_counts.get(arm.id, 0)
        min_count, max_count = max(min_count - known_count, 0), max(max_count - known_count, 0)
        return DependentEstimate(min_count, max_count, prompt_chars)

    @cached_property
    def _triples(self) -> dict[str, OrderedTriple]:
        return self.dataset.triples | (self.dataset.swapped_triples if self.study.swap else {})

    @cached_property
    def _story_ids(self) -> list[str]:
        triples = self.dataset.triples.values()
        return list(dict.fromkeys(story_id for triple in triples for story_id in triple.story_ids))

    def _extract_evidence(self, step: str, responses: list[JsonObject]) -> JsonObject:
        if get_reviewed_step(step):
            field_names = prompt.list_review_fields(self.study.get_aspects(step))
            return {name: responses[0][name] for name in field_names}
        extractions = [value for response in responses for value in response.values()]
        return dict(zip(prompt.EXTRACTED_FIELDS, extractions, strict=True))

    def _list_steps(self, model: ModelConfig) -> list[str]:
        if model.provider == "embedding":
            return ["embedding"]
        if isinstance(model, ImportedModelConfig):
            return []
        review_steps = [get_review_step(step) for step in self._list_steps_to_review(model)]
        steps: list[str] = []
        if model.name in self.study.judges:
            for step, review in map(split_method, self.study.methods):
                if step not in methods.VOTE_METHODS:
                    steps += [*EXTRACTIONS, step] if step == "abstract" else [step]
                if review and review_steps:
                    steps.append(get_review_step(step))
            if model.name in self.study.voters:
                steps.append(self.study.vote.method)
            steps += self.study.list_reviewed_steps(model.name)
        return list(dict.fromkeys(steps + review_steps))

    def _list_steps_to_review(self, reviewer: ModelConfig) -> list[str]:
        """Return each step once for every judge whose responses `reviewer` reviews."""
        judges = [j for j in self.study.judges if (self.study.reviewer or j) == reviewer.name]
        return [step for judge in judges for step in self.study.list_reviewed_steps(judge)]

    def _build_arm(self, model: ModelConfig, step: str) -> Arm:
        study = self.study
        if step == "embedding":
            return Arm(study.identity, model, {"step": step}, template="{text}")
        system_prompt = prompt.build_system_prompt(step, study)
        template = prompt.build_message_template(step, study)
        schema = build_schema(step, study.get_aspects(step))
        terms: JsonObject = {f"the prompt of {step}": hash_content(system_prompt, template, schema)}
        if study.is_synthetic:
            terms["the seed"] = study.seed
            terms["[simulation]"] = study.simulation.model_dump(exclude_defaults=True)
        return Arm(study.identity, model, {"step": step}, system_prompt, template, terms, schema)
