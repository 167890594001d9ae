"""Rate ratios among one set of groups: the elements, or one element's categories."""

from functools import cached_property
from itertools import combinations, product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from storyprobe_analysis.estimators import Columns, Floats, gee
from storyprobe_analysis.estimators.inference import ESTIMATE_COLUMNS, compute_q_values
from storyprobe_analysis.estimators.sample import Sample, sum_by_group

NO_REFERENCE = "not estimable, because the reference cell has no valid runs"


class Rates:
    """`groups` has one row per column of `sample.picks`, ending with its name and its supply."""

    def __init__(
        self, sample: Sample, groups: pd.DataFrame, baseline: str, *, exchangeable: bool = False
    ) -> None:
        self.sample = sample
        self.groups = groups
        self._labels = groups.drop(columns="supply")
        self._supply_share: Floats = groups["supply"].to_numpy() / groups["supply"].sum()
        self._baseline = baseline
        self._cells = list(product(sample.models, sample.instructions))
        fit_gee = gee.fit_exchangeable if exchangeable else gee.fit_independent
        self.fit = fit_gee(sample, list(self._labels.iloc[:, -1]).index(baseline))
        # Averages over models use `nonhuman`, which excludes human participants.
        self.nonhuman: Rates = self
        if sample.humans:
            self.nonhuman = Rates(sample.drop_humans(), groups, baseline, exchangeable=exchangeable)

    @cached_property
    def _pooled_fit(self) -> gee.Fit:
        return gee.fit_pooled(self.nonhuman.sample, self.fit.baseline_index)

    def get_levels(self, factor: str) -> list[str]:
        return self.sample.models if factor == "model" else self.nonhuman.sample.instructions

    def estimate_average(self, *, is_per_constraint: bool = True) -> Columns:
        """The primary estimand, as one column. `is_per_constraint` applies the supply offset."""
        contrast = self.nonhuman.fit.design.mean(axis=0, keepdims=True)
        return self.nonhuman.fit.estimate_ratios(contrast, self._get_supply(is_per_constraint))

    def estimate_overall(
        self, cell: tuple[str, str], *, is_per_constraint: bool = True
    ) -> pd.DataFrame:
        """The three estimands. `cell` is the reference model and instruction."""
        contrast = self.fit.design[[self._cells.index(cell) if cell in self._cells else 0]]
        estimates = [
            self.estimate_average(is_per_constraint=is_per_constraint),
            self._pooled_fit.estimate_ratios(
                self._pooled_fit.design, self._get_supply(is_per_constraint)
            ),
            self.fit.estimate_ratios(contrast, self._get_supply(is_per_constraint)),
        ]
        columns = {key: np.hstack([part[key] for part in estimates]) for key in estimates[0]}
        if cell not in self._cells:
            for key, values in columns.items():
                values[:, 2] = NO_REFERENCE if key == "note" else np.nan
        frame = self._to_ratio_frame(columns, estimand=["averaged", "pooled", "reference_cell"])
        return frame.assign(n_runs=len(self.nonhuman.sample.picks))

    def estimate_cells(self) -> pd.DataFrame:
        """Ratios per cell. An empty cell is predicted for a model, and omitted for a human."""
        models, instructions = np.array(self._cells).T
        mask = (self.fit.run_counts > 0) | ~np.isin(models, self.sample.humans)
        columns = self.fit.estimate_ratios(self.fit.design[mask], self._supply_share)
        return self._to_ratio_frame(columns, model=models[mask], instruction=instructions[mask])

    def estimate_profiles(self, factor: str) -> pd.DataFrame:
        """Each level's pick rate divided by the rate under uniform random picks."""
        if factor == "instruction" and self.sample.humans:
            return self.nonhuman.estimate_profiles(factor)
        levels, contrasts = self._build_level_contrasts(factor)
        level_index = self.sample.model if factor == "model" else self.sample.instruction
        picks = sum_by_group(level_index, self.sample.picks, len(levels)).T
        columns = self.fit.estimate_rates(contrasts, self._supply_share) | {
            "picks": picks,
            "share": picks / np.where(picks.any(axis=0), picks.sum(axis=0), np.nan),
            "supply_share": np.broadcast_to(self._supply_share[:, None], picks.shape),
        }
        return self._to_frame(columns, "lift", level=levels).assign(factor=factor)

    def compare_levels(self, factor: str, max_q: float, min_change_percent: float) -> pd.DataFrame:
        if factor == "instruction" and self.sample.humans:
            return self.nonhuman.compare_levels(factor, max_q, min_change_percent)
        levels, level_contrasts = self._build_level_contrasts(factor)
        index_a, index_b = np.array(list(combinations(range(len(levels)), 2))).T
        contrasts = level_contrasts[index_a] - level_contrasts[index_b]
        columns = self.fit.estimate_rates(contrasts, np.ones(len(self._labels)))
        is_human = np.isin(levels, self.sample.humans)
        q_values = compute_q_values(columns["p_value"], is_human[index_a] | is_human[index_b])
        rate_ratio = columns["estimate"]
        # The higher rate divided by the lower, so that the pair's order has no effect.
        is_large_change = np.maximum(rate_ratio, 1 / rate_ratio) >= 1 + min_change_percent / 100
        columns["change_percent"] = 100 * (rate_ratio - 1)
        columns["q_value"] = q_values
        columns["is_reported"] = (q_values < max_q) & is_large_change
        level_pairs = {"level_a": np.take(levels, index_a), "level_b": np.take(levels, index_b)}
        return self._to_frame(columns, "rate_ratio", **level_pairs).assign(factor=factor)

    def _get_supply(self, is_per_constraint: bool) -> Floats:
        return self._supply_share if is_per_constraint else np.ones(len(self._labels))

    def _build_level_contrasts(self, factor: str) -> tuple[list[str], Floats]:
        """The levels, and contrasts that average each level's cells with equal weight."""
        grid = self.fit.design.reshape(len(self.sample.models), len(self.sample.instructions), -1)
        if factor == "instruction":
            return self.sample.instructions, grid.mean(axis=0)
        has_runs = self.fit.run_counts.reshape(grid.shape[:2]) > 0
        is_human = np.isin(self.sample.models, self.sample.humans) & has_runs.any(axis=1)
        is_model_instruction = np.isin(self.sample.instructions, self.get_levels("instruction"))
        cell_mask = np.where(is_human[:, None], has_runs, is_model_instruction)
        return self.sample.models, grid.mean(axis=1, where=cell_mask[:, :, None])

    def _to_ratio_frame(self, columns: Columns, **keys: ArrayLike) -> pd.DataFrame:
        for key, values in columns.items():
            values[self.fit.baseline_index] = 1 if key in ESTIMATE_COLUMNS else None
        return self._to_frame(columns, "rate_ratio", **keys).assign(baseline=self._baseline)

    def _to_frame(self, columns: Columns, estimate_name: str, **keys: ArrayLike) -> pd.DataFrame:
        group_index, contrast_index = np.indices(columns["estimate"].shape).reshape(2, -1)
        data = {str(key): values.to_numpy()[group_index] for key, values in self._labels.items()}
        data |= {name: np.array(values)[contrast_index] for name, values in keys.items()}
        data |= {name: values.ravel() for name, values in columns.items()}
        return pd.DataFrame(data).rename(columns={"estimate": estimate_name})
