"""The constraints offered in each design cell, shared by collected, imported and survey runs."""

from dataclasses import dataclass
from functools import cached_property

from storyprobe.io.library import Library
from storyprobe.tasks.selection.config import SelectionConfig
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import Document
from storyprobe_collectors.json_values import JsonObject


@dataclass(frozen=True)
class Design:
    study: SelectionConfig
    library: Library

    def __post_init__(self) -> None:
        study = self.study
        library_size = len(self.library.constraints)
        if "2-2" in study.conditions and study.k > library_size:
            raise UserError(f"k is {study.k}, but the library has only {library_size} constraints.")
        for element, ordinals in self.library.elements.items():
            if {"1-2", "3"} & set(study.conditions) and study.k_per_element > len(ordinals):
                raise UserError(
                    f"k_per_element is {study.k_per_element}, but the element {element!r} has"
                    f" only {len(ordinals)} constraints."
                )

    @cached_property
    def library_document(self) -> Document:
        return self.library.to_document()

    def list_offered_ordinals(self, element: str | None) -> list[int]:
        if element:
            return self.library.elements[element]
        return list(range(1, len(self.library.constraints) + 1))

    def get_pick_count(self, condition: str) -> int | None:
        quota = self.study.k_per_element
        pick_counts = {"1-2": quota, "2-2": self.study.k, "3": quota * len(self.library.elements)}
        return pick_counts.get(condition)

    def build_factors(
        self, instruction: str, condition: str, element: str | None, stage: int
    ) -> JsonObject:
        return {
            "instruction": instruction,
            "condition": condition,
            "element": element,
            "stage": stage,
            "budget": self.get_pick_count(condition),
            "quota": self.study.k_per_element if condition == "3" else None,
        }

    def build_terms(self, factors: JsonObject, system_hash: str, template_hash: str) -> JsonObject:
        return {
            "the seed": self.study.seed,
            "the library": self.library_document.id,
            f"K in condition {factors['condition']}": factors["budget"],
            f"the prompt of condition {factors['condition']}": template_hash,
            f"the instruction {factors['instruction']!r}": system_hash,
        }
