"""Expands a selection study to runs."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain, product
from typing import TYPE_CHECKING, Self

from duckdb import DuckDBPyConnection

from storyprobe.config.study import TaskConfig
from storyprobe.io.library import Library, load_library
from storyprobe.tasks.base import StoredRequest, TaskPlan
from storyprobe.tasks.randomness import shuffle_items
from storyprobe.tasks.selection import answer_format as formats
from storyprobe.tasks.selection.config import SelectionConfig
from storyprobe.tasks.selection.design import Design
from storyprobe.tasks.selection.prompt import PromptTemplates, fill_prompt
from storyprobe.tasks.selection.variants import DEFAULT_VARIANT, Variant
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import Document, format_model_term, hash_content
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.request import Arm, Request

if TYPE_CHECKING:
    from storyprobe.tasks.selection.simulator import SelectionSimulator


@dataclass(frozen=True, eq=False, kw_only=True)
class SelectionPlan(TaskPlan):
    request_noun = "runs"
    study: SelectionConfig
    design: Design
    # Each variant's library, by variant name.
    libraries: dict[str, Library]
    # An arm's prompts differ only in order, so the expensive word count is cached per arm.
    _word_counts: dict[Arm, int] = field(default_factory=dict)

    @classmethod
    def create(cls, study: TaskConfig) -> Self:
        assert isinstance(study, SelectionConfig)
        library = load_library(study.library)
        design = Design(study, library)
        study.check_rulings(library)
        libraries = {variant.name: variant.apply_to_library(library) for variant in study.variants}
        return cls(
            study=study,
            subject=design.library_document,
            design=design,
            libraries={DEFAULT_VARIANT: library} | libraries,
        )

    def apply_stored_data(self, db: DuckDBPyConnection | None) -> Self:
        model_names = formats.find_text_enum_models(db, self.study) if db else []
        return replace(self, blocked_models=dict.fromkeys(model_names, formats.TEXT_ENUM_MESSAGE))

    def build_arms(self) -> list[Arm]:
        study = self.study
        templates = PromptTemplates(study)
        default_arms = [
            self._build_arm(model, factors, templates, study.answer_format)
            for model in self.models[: len(study.models)]
            for factors in self._iterate_cells()
        ]
        variant_arms = (self._build_variant_arms(default_arms, v) for v in study.variants)
        return [*default_arms, *chain.from_iterable(variant_arms)]

    def list_units(self, arm: Arm) -> Sequence[str]:
        is_stage_1 = arm.factors["stage"] == 1
        run_count = self.study.replications if is_stage_1 else self.study.stage2_replications
        return _list_replication_units(run_count)

    def build_request(self, arm: Arm, unit: str) -> Request:
        factors = arm.factors
        cell_key = [factors[key] for key in ("instruction", "condition", "element", "stage")]
        seed = (self.study.seed, arm.model.name, *cell_key, int(unit))
        if factors["condition"] == "3":
            blocks = list(self.design.library.elements.values())
            block_order = shuffle_items(range(len(blocks)), *seed)
            options = [n for i in block_order for n in shuffle_items(blocks[i], *seed, i)]
        else:
            options = shuffle_items(self.design.list_offered_ordinals(factors["element"]), *seed)
        library = self.libraries[factors.get("variant", DEFAULT_VARIANT)]
        constraints = library.get_constraints(options)
        schema = arm.schema and formats.build_schema(arm.model, factors, constraints)
        prompt = fill_prompt(arm.template, factors, constraints)
        if arm not in self._word_counts:
            self._word_counts[arm] = arm.count_prompt_words(prompt)
        return Request(arm, unit, prompt, schema, options, word_count=self._word_counts[arm])

    @staticmethod
    def render_stored_prompt(request: StoredRequest, get_document: Callable[[str], str]) -> str:
        library_id = request.factors.get("library") or request.terms["the library"]
        constraints = Library.from_json(get_document(library_id)).get_constraints(request.options)
        return fill_prompt(request.template, request.factors, constraints)

    def estimate_output_tokens(self, arm: Arm) -> tuple[int, int]:
        min_pick_count = arm.factors["budget"] or 3
        max_pick_count = arm.factors["budget"] or 25
        if formats.is_numbered(arm.factors):
            return 8 + 2 * min_pick_count, 20 + 5 * max_pick_count
        return 100 + 50 * min_pick_count, 600 + 150 * max_pick_count

    def simulate_response(self, request: Request, response_index: int) -> tuple[str, bool]:
        simulator = self._simulators[request.arm.factors.get("variant", DEFAULT_VARIANT)]
        return simulator.simulate_response(request, response_index)

    def list_documents(self) -> Iterable[Document]:
        return dict.fromkeys(library.to_document() for library in self.libraries.values())

    def get_term_owner(self, term: str, changed_terms: Collection[str]) -> str | None:
        for variant, model in product(self.study.variants, self.study.models):
            # A change to a base model also changes the term of each variant model.
            is_model_changed = format_model_term(model.name) in changed_terms
            if not is_model_changed and term == format_model_term(variant.format_model_name(model)):
                return "variant"
        return "variant" if term.startswith("variant ") else None

    @cached_property
    def _simulators(self) -> dict[str, SelectionSimulator]:
        from storyprobe.tasks.selection.simulator import SelectionSimulator

        return {name: SelectionSimulator(self.study, lib) for name, lib in self.libraries.items()}

    def _iterate_cells(self) -> Iterator[JsonObject]:
        study = self.study
        stages = [(condition, 1) for condition in study.conditions if study.replications]
        stages += [("2-2", 2)] if study.stage2_replications else []
        for instruction, (condition, stage) in product(study.instructions, stages):
            for element in self.design.library.elements if condition.startswith("1") else [None]:
                yield self.design.build_factors(instruction, condition, element, stage)

    def _build_arm(
        self,
        model: ModelConfig,
        factors: JsonObject,
        templates: PromptTemplates,
        answer_format: formats.AnswerFormat | None,
    ) -> Arm:
        condition = factors["condition"]
        system_prompt = templates.instructions[factors["instruction"]]
        template = templates.conditions[condition]
        # A blocked model keeps the ids of its stored text arms.
        is_blocked = formats.is_constrained(model) and model.name in self.blocked_models
        is_numbered = not is_blocked and formats.uses_numbered_format(model, answer_format)
        if is_numbered:
            factors = factors | {"answer_format": "numbers"}
            template = templates.load_numbered_template(condition)
        system_hash, template_hash = hash_content(system_prompt), hash_content(template)
        terms = self.design.build_terms(factors, system_hash, template_hash)
        if is_numbered and formats.is_constrained(model):
            # A separate term, because the study's other models may respond with text.
            del terms[f"the prompt of condition {condition}"]
            terms[f"the numbered prompt of condition {condition}"] = template_hash
        if self.study.is_synthetic:
            terms["[simulation]"] = self.study.simulation.model_dump(exclude_defaults=True)
        if model.structured and not is_numbered:
            terms["the note on structured output"] = hash_content(templates.structured_note)
            template += "\n\n" + templates.structured_note
        schema = formats.build_schema(model, factors, []) if model.structured else None
        return Arm(self.study.identity, model, factors, system_prompt, template, terms, schema)

    def _build_variant_arms(self, default_arms: list[Arm], variant: Variant) -> list[Arm]:
        """Build the arms that `variant` changes, with `variant.name` as their terms' prefix."""
        templates = PromptTemplates(self.study, variant.prompts)
        library_id = self.libraries[variant.name].to_document().id
        answer_format = variant.answer_format or self.study.answer_format
        models = {model.name: model for model in self.models}
        arms = []
        for base_arm in default_arms:
            factors = {k: value for k, value in base_arm.factors.items() if k != "answer_format"}
            base_model = base_arm.model
            factors |= {"variant": variant.name, "model": base_model.name, "library": library_id}
            model = models[variant.format_model_name(base_model)]
            arm = self._build_arm(model, factors, templates, answer_format)
            terms = {name: base_arm.terms[name] for name in ("the seed", "the library")}
            for name, value in (arm.task_terms | {"the library": library_id}).items():
                terms[f"variant {variant.name!r}: {name}"] = value
            # A duplicate of the default arm would be billed and get a spurious `holds` verdict.
            is_same_request = _get_request_key(arm) == _get_request_key(base_arm)
            if library_id != self.subject.id or not is_same_request:
                arms.append(replace(arm, task_terms=terms))
        if not arms:
            raise UserError(
                f"Variant {variant.name!r} would send the same requests as the default. Check that"
                " its `prompts` override a template used by `conditions` or `instructions`."
            )
        return arms


def _get_request_key(arm: Arm) -> object:
    return arm.system_prompt, arm.template, arm.model.get_settings()


@cache
def _list_replication_units(replication_count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, replication_count + 1)))
