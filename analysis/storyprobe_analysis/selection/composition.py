"""The distribution of the baseline runs' picks over elements, and over categories within each."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from storyprobe_analysis.estimators.rates import Rates
from storyprobe_analysis.estimators.sample import Sample
from storyprobe_analysis.results import NamedTables, make_note
from storyprobe_analysis.selection.data import FACTORS, SelectionData, read_view

MATCHED_STATUSES = ["valid", "wrong_count", "duplicate_pick"]


def compute_rate_tables(study: SelectionData) -> NamedTables:
    for text in _describe_missing_cells(study):
        yield make_note("composition", text)
    published_rates = read_view(study, "int_published_rates")
    yield from _tabulate_fit(study, fit_element_rates(study, study.baseline), None, published_rates)
    for element in study.elements["element"]:
        if rates := fit_category_rates(study, study.baseline, element):
            yield from _tabulate_fit(study, rates, element, published_rates)
        else:
            yield make_note("category_rates", f"No run picked from {element!r}: not estimable.")


def _describe_missing_cells(study: SelectionData) -> Iterator[str]:
    sample = study.baseline
    for factor, levels in zip(FACTORS, (sample.models, sample.instructions), strict=True):
        if missing_levels := [level for level in study.get_levels(factor) if level not in levels]:
            labels = [study.get_label(key) if factor == "model" else key for key in missing_levels]
            yield f"No valid baseline runs, so in no average: {factor} {labels}."
        if len(levels) == 1:
            yield f"There is one {factor}, so no contrasts between them."
    cell = get_reference_cell(study)
    reference_levels = [study.settings[f"reference_{factor}"] for factor in FACTORS]
    if any(a not in (None, b) for a, b in zip(reference_levels, cell, strict=True)):
        name = f"{study.get_label(cell[0])} with {cell[1]}"
        yield f"The reference cell asked for has no valid baseline runs, so it is {name}."


def compute_sensitivity(study: SelectionData) -> NamedTables:
    status = study.runs["status"]
    masks = {
        "valid": status == "valid",
        "with_off_budget": status.isin(MATCHED_STATUSES),
        "with_off_budget_and_partly_matched": status.isin([*MATCHED_STATUSES, "unmatched_pick"]),
        "first_attempts": (status == "valid") & study.runs["is_first_answer"],
    }
    for name, mask in masks.items():
        sample = study.select_sample(mask & study.runs["is_baseline"])
        if len(sample.picks):
            rows = fit_element_rates(study, sample).estimate_overall(get_reference_cell(study))
            yield "sensitivity", rows.assign(sample=name)
        else:
            yield make_note("sensitivity", f"The sample {name} has no runs.")


def fit_element_rates(study: SelectionData, sample: Sample) -> Rates:
    sample = study.sum_by_element(sample)
    baseline = study.baseline_element
    return Rates(sample, study.elements, baseline, exchangeable=study.is_exchangeable(None))


def fit_category_rates(study: SelectionData, sample: Sample, element: str) -> Rates | None:
    groups = study.categories[study.categories["element"] == element]
    sample = sample.with_picks(sample.picks[:, groups.index])
    if not len(sample.drop_humans().picks):
        return None
    default_baseline = min(groups["category"], key=str.casefold)
    baseline = study.settings["baseline_categories"].get(element, default_baseline)
    return Rates(sample, groups, baseline, exchangeable=study.is_exchangeable(element))


def get_reference_cell(study: SelectionData) -> tuple[str, str]:
    """The configured (model, instruction), or else the closest pair that has valid runs."""
    model, instruction = (study.settings[f"reference_{factor}"] for factor in FACTORS)
    all_cells = list(product(study.baseline.models, study.baseline.instructions))
    cells = [all_cells[cell_index] for cell_index in np.unique(study.baseline.cell_indices)]
    first_cell = study.get_levels("model")[0], study.get_levels("instruction")[0]
    return min(cells, key=lambda key: (key[0] != model, key[1] != instruction), default=first_cell)


def _tabulate_fit(
    study: SelectionData, rates: Rates, element: str | None, published_rates: pd.DataFrame
) -> NamedTables:
    scope = "element" if element is None else "category"
    cell = get_reference_cell(study)
    yield f"{scope}_rates", rates.estimate_overall(cell)
    yield f"{scope}_rates_exposure_only", rates.estimate_overall(cell, is_per_constraint=False)
    if len(rates.groups) == 1:
        parent_label = "The library" if element is None else repr(element)
        text = f"{parent_label} has one {scope}, so there is nothing to compare."
        yield make_note(f"{scope}_rates", text)
        return
    yield f"{scope}_cell_rates", rates.estimate_cells()
    yield "rate_summaries", _summarize_rates(rates.nonhuman, published_rates).assign(scope=scope)
    max_q, min_change_percent = study.settings["contrast_q"], study.settings["min_change_percent"]
    for factor in FACTORS:
        yield f"{scope}_profiles", rates.estimate_profiles(factor)
        if len(rates.get_levels(factor)) > 1:
            yield f"{scope}_contrasts", rates.compare_levels(factor, max_q, min_change_percent)
    pearson_dispersion, deviance_dispersion = rates.fit.compute_dispersion(rates.sample)
    diagnostics = {
        "scope": scope,
        "element": element,
        "n_runs": len(rates.sample.picks),
        "n_runs_without_picks": len(study.baseline.picks) - len(rates.sample.picks),
        "working_correlation": "exchangeable" if study.is_exchangeable(element) else "independence",
        "correlation": rates.fit.correlation,
        "is_converged": rates.fit.is_converged,
        "pearson_dispersion": pearson_dispersion,
        "deviance_dispersion": deviance_dispersion,
        "reference_model": cell[0],
        "reference_instruction": cell[1],
    }
    yield "composition_fits", pd.DataFrame([diagnostics])


def _summarize_rates(rates: Rates, published_rates: pd.DataFrame) -> pd.DataFrame:
    """Per group: the pick count, the ratio's range over non-empty cells, the published ratio."""
    cell_rates = rates.estimate_cells()
    ratios = pd.DataFrame(cell_rates["rate_ratio"].to_numpy().reshape(len(rates.groups), -1))
    ratios = ratios[sorted(set(rates.sample.cell_indices))]
    rows = rates.groups.reindex(columns=["element", "category", "supply"]).reset_index(drop=True)
    rows["picks"] = rates.sample.picks.sum(axis=0)
    rows["picks_per_constraint"] = rows["picks"] / rows["supply"]
    rows["n_cells"] = ratios.count(axis=1)
    rows["cell_low"] = ratios.min(axis=1).where(rows["n_cells"] > 1)
    rows["cell_high"] = ratios.max(axis=1).where(rows["n_cells"] > 1)
    # Keep only the published ratios whose `baseline` equals that of `rates`.
    published_rates = published_rates[published_rates["baseline"] == cell_rates["baseline"].iloc[0]]
    dtypes = {"category": "str"}
    return rows.astype(dtypes).merge(published_rates.astype(dtypes), how="left")
