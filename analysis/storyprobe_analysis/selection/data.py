"""A study's library, its settings, and the default variant's runs as a matrix of counts."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from storyprobe_analysis.errors import AnalysisError
from storyprobe_analysis.estimators import Ints
from storyprobe_analysis.estimators.sample import Sample, sum_by_group
from storyprobe_analysis.results.source import Source

PACKAGE = "storyprobe_analysis.selection"
FACTORS = ("model", "instruction")


def read_view(source: Source, view_name: str, order_by: str = "all") -> pd.DataFrame:
    return source.query(f"from intermediate.{view_name} where study = $study order by {order_by}")


def get_indices(levels: Iterable[str], values: Iterable[str]) -> Ints:
    return np.asarray(pd.Index(levels).get_indexer(pd.Index(values)))


class SelectionData(Source):
    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.definition["analysis"])

    @property
    def baseline_element(self) -> str:
        return str(self.settings["baseline_element"] or self.elements["element"].iloc[0])

    def is_exchangeable(self, element: str | None) -> bool:
        """Whether `element`'s GEE (element-level if None) uses exchangeable correlation."""
        structure: str = self.settings["working_correlation"]
        return structure == "exchangeable" or (structure == "paper" and element != "Style")

    @cached_property
    def constraints(self) -> pd.DataFrame:
        return read_view(self, "int_study_constraints", "ordinal")

    @cached_property
    def categories(self) -> pd.DataFrame:
        rows = self.constraints[["element", "category", "supply"]]
        return rows.drop_duplicates(ignore_index=True)

    @cached_property
    def elements(self) -> pd.DataFrame:
        return self.categories.groupby("element", sort=False)["supply"].sum().reset_index()

    @cached_property
    def runs(self) -> pd.DataFrame:
        return read_view(self, "int_analysis_runs", "run_number")

    @cached_property
    def picks(self) -> Ints:
        """Pick counts with shape (runs, categories)."""
        counts = self.query("select * exclude (study) from run_counts where study = $study")
        picks = np.zeros((len(self.runs), len(self.categories)), np.int64)
        picks[counts["run_number"], counts["category_number"]] = counts["picks"]
        return picks

    @cached_property
    def baseline(self) -> Sample:
        """The valid runs of condition 2-2, from stage 2 if the study has two stages."""
        return self.select_sample(self.runs["is_baseline"] & (self.runs["status"] == "valid"))

    @cached_property
    def constraint_counts(self) -> pd.DataFrame:
        """Sorted by baseline cell, then in library order."""
        rows = read_view(self, "int_constraint_ratios", "ordinal")
        keys = [get_indices(self.get_levels(factor), rows[factor]) for factor in FACTORS]
        return rows.iloc[np.lexsort(keys[::-1])].reset_index(drop=True)

    @cached_property
    def folds(self) -> dict[tuple[str, str], Ints]:
        """For each model and instruction, pick counts with shape (folds, constraints)."""
        rows = self.query("from fold_counts where study = $study")
        rows["column_index"] = get_indices(self.constraints["constraint_id"], rows["constraint_id"])
        folds = {}
        for (model, instruction), cell_rows in rows.groupby(["model", "instruction"]):
            counts = np.zeros((cell_rows["fold"].max() + 1, len(self.constraints)), np.int64)
            counts[cell_rows["fold"], cell_rows["column_index"]] = cell_rows["picks"]
            folds[str(model), str(instruction)] = counts
        return folds

    def get_levels(self, factor: str) -> list[str]:
        """The configured levels of `factor` in order, then levels that occur only in `runs`."""
        models = [model["name"] for model in self.definition["models"]]
        configured_levels = models if factor == "model" else self.definition["instructions"]
        return list(dict.fromkeys([*configured_levels, *self.runs[factor].unique()]))

    def select_sample(self, mask: pd.Series[bool]) -> Sample:
        """The runs in `mask` that have at least one pick and no decoder bias."""
        row_mask = (mask & ~self.runs["has_decoder_bias"]).to_numpy() & self.picks.any(axis=1)
        return self.build_sample(self.runs[row_mask], self.picks[row_mask])

    def build_sample(self, runs: pd.DataFrame, picks: Ints) -> Sample:
        """Mark human groups in `Sample.humans`, unless `runs` contains only human responses."""
        models, instructions = (
            list(pd.Index(self.get_levels(factor)).intersection(list(runs[factor].unique())))
            for factor in FACTORS
        )
        model_index = get_indices(models, runs["model"])
        instruction_index = get_indices(instructions, runs["instruction"])
        humans = () if runs["is_person"].all() else runs["model"][runs["is_person"]].unique()
        return Sample(models, instructions, model_index, instruction_index, picks, tuple(humans))

    def sum_by_element(self, sample: Sample) -> Sample:
        element_index, elements = pd.factorize(self.categories["element"])
        return sample.with_picks(sum_by_group(element_index, sample.picks.T, len(elements)).T)

    def check_settings(self) -> None:
        for factor in FACTORS:
            key = f"reference_{factor}"
            self._check_setting(key, self.settings[key], self.get_levels(factor))
        elements = list(self.elements["element"])
        self._check_setting("baseline_element", self.settings["baseline_element"], elements)
        for element, category in self.settings["baseline_categories"].items():
            self._check_setting("baseline_categories", element, elements)
            categories = self.categories["category"][self.categories["element"] == element]
            self._check_setting("baseline_categories", category, list(categories))

    def _check_setting(self, key: str, value: str | None, choices: list[str]) -> None:
        if value is not None and value not in choices:
            raise AnalysisError(
                f"Study {self.name}, [analysis] {key}: {value!r} is not one of {choices}."
                " Fix the value, then run `storyprobe stats STUDY_FILE`; responses are retained."
            )
