"""Compares each variant's element ratios with the default's. Variants are never pooled."""

import numpy as np
import pandas as pd

from storyprobe_analysis.estimators import Columns
from storyprobe_analysis.estimators.inference import ESTIMATE_COLUMNS, compare_ratios
from storyprobe_analysis.estimators.rates import Rates
from storyprobe_analysis.results import NamedTables, make_note
from storyprobe_analysis.selection.data import FACTORS, SelectionData, read_view

NO_RUNS_NOTE = "no verdict, because no model and instruction has valid runs here and in the default"
NO_BASELINE_NOTE = "Variants are compared on condition 2-2, which has no runs without decoder bias."


def compute_variant_tables(study: SelectionData) -> NamedTables:
    configured_names = [variant["name"] for variant in study.definition.get("variants", [])]
    rows = study.query("select distinct variant from runs where study = $study order by all")
    variant_names = list(dict.fromkeys(["default", *configured_names, *rows["variant"]]))
    if len(variant_names) == 1:
        return
    runs = read_view(study, "int_variant_runs", "model, instruction, replication")
    if runs.empty:
        yield make_note("variant_rates", NO_BASELINE_NOTE)
        return
    default_runs = runs[(runs["status"] == "valid") & (runs["variant"] == "default")]
    for name in variant_names:
        variant_runs = runs[(runs["status"] == "valid") & (runs["variant"] == name)]
        # Restrict to shared cells, so that a model missing from one variant causes no difference.
        shared_cells = variant_runs[list(FACTORS)].drop_duplicates()
        shared_cells = shared_cells.merge(default_runs[list(FACTORS)].drop_duplicates())
        matched_runs = variant_runs.merge(shared_cells)
        matched_default_runs = default_runs.merge(shared_cells)
        ratios = _estimate_ratios(study, matched_runs)
        default_ratios = _estimate_ratios(study, matched_default_runs)
        comparison = compare_ratios(ratios, default_ratios, study.settings["min_change_percent"])
        rows = study.elements.assign(**comparison).assign(
            variant=name,
            baseline=study.baseline_element,
            rate_ratio=ratios["estimate"],
            rate_low=ratios["ci_low"],
            rate_high=ratios["ci_high"],
            ratio_to_default=comparison["estimate"],
            note=comparison["note"] if len(shared_cells) else NO_RUNS_NOTE,
            n_runs=len(matched_runs),
            n_left_out=(runs["variant"] == name).sum() - len(matched_runs),
        )
        is_self_comparison = (rows["element"] == rows["baseline"]) | (name == "default")
        rows.loc[is_self_comparison, ["ci_low", "ci_high", "p_value", "verdict", "note"]] = None
        yield "variant_rates", rows
        if 0 < len(matched_default_runs) < len(default_runs):
            text = "lacks valid runs in some cells, so the default is refitted without them for it"
            yield make_note("variant_rates", f"Variant {name} {text}.")
        if (variant_runs["answer_format"] == "numbers").any() and name != "default":
            text = "answered with list numbers and no reasons, which is not the paper's protocol"
            yield make_note("variant_rates", f"Variant {name} {text}.")


def _estimate_ratios(study: SelectionData, runs: pd.DataFrame) -> Columns:
    if runs.empty:
        return dict.fromkeys([*ESTIMATE_COLUMNS, "df"], np.full(len(study.elements), np.nan))
    sample = study.build_sample(runs, np.array(list(runs["element_picks"]), np.int64))
    is_exchangeable = study.is_exchangeable(None)
    rates = Rates(sample, study.elements, study.baseline_element, exchangeable=is_exchangeable)
    return {key: values[:, 0] for key, values in rates.estimate_average().items()}
