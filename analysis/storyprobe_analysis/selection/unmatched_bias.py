"""Detects estimates that are biased by the exclusion of runs with unmatched picks.

If a model paraphrases a constraint, exactly the runs that picked that constraint are excluded.
The refit restores those runs, with each unmatched pick assigned to its nearest constraint.
"""

from collections.abc import Iterator
from copy import copy

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from storyprobe_analysis.estimators.inference import Z_95
from storyprobe_analysis.results import Frames, NamedTable, NamedTables, Results
from storyprobe_analysis.results.declarations import load_declarations
from storyprobe_analysis.results.table import Table
from storyprobe_analysis.selection import composition
from storyprobe_analysis.selection.constraints import run_constraint_tests
from storyprobe_analysis.selection.data import FACTORS, PACKAGE, SelectionData, get_indices
from storyprobe_analysis.text import to_printable
from storyprobe_analysis.validation.expectations import Outcome

UNBIASED_CLAIM = "No finding moves when unmatched picks go to their nearest constraints"
# The columns that identify a finding. A ratio has one row for each estimand.
FINDING_KEYS = ["element", "category", "factor", "level_a", "level_b"]
MAX_LIST_ITEMS = 5
MAX_TEXT_LENGTH = 200


def check_bias(db: DuckDBPyConnection, study_name: str, frames: Frames | None) -> Iterator[Outcome]:
    refit = frames["nearest_refit"] if frames else _build_empty_refit()
    query = "from nearest_selections where study = ? limit 1"
    if not frames and db.execute(query, [study_name]).fetchall():
        study = SelectionData(db, study_name)
        study.check_settings()
        if len(study.baseline.picks):
            tests = ("constraint_tests", run_constraint_tests(study))
            refit = refit_estimates(study, [*composition.compute_rate_tables(study), tests])
    yield Outcome(UNBIASED_CLAIM, len(refit), int(refit["is_moved"].sum()), describe_bias(refit))


def _build_empty_refit() -> pd.DataFrame:
    return load_declarations(PACKAGE).build_table("nearest_refit", []).frame


def refit_estimates(study: SelectionData, tables: list[NamedTable]) -> pd.DataFrame:
    """Refit averaged and pooled ratios, reported contrasts and significant tests in `tables`."""
    template = _build_empty_refit()
    picks = study.query("from nearest_selections where study = $study")
    if picks.empty:
        return template
    picks = picks.merge(study.constraints.drop(columns="text"))
    frames = {key: pd.concat(rows for name, rows in tables if name == key) for key in dict(tables)}
    shifts = [_compute_shifts(key, frames[key], rows) for key, rows in _refit_results(study, picks)]
    shifts.append(_compute_constraint_shifts(frames["constraint_tests"]))
    rows = pd.concat(shifts, ignore_index=True).reindex(columns=[*template, "loses_significance"])
    unmatched_picks = picks.dropna(subset="text")
    texts = {key: _format_common_texts(group) for key, group in unmatched_picks.groupby("element")}
    parent_element = rows["element"].where(rows["category"].notna()).astype(object)
    rows["texts"] = parent_element.map(texts).fillna(_format_common_texts(unmatched_picks))
    is_large_shift = rows["shift"].astype(float).abs() > 1
    # If any |shift| > 1, also flag every estimate that loses significance.
    rows["is_moved"] = is_large_shift | (rows["loses_significance"].eq(True) & any(is_large_shift))
    return rows[template.columns].astype(template.dtypes)


def get_shifted_rows(results: Results, table_name: str) -> pd.DataFrame:
    return results.tables["nearest_refit"].filter_rows(is_moved=True, source=table_name).frame


def flag_withheld_rows(results: Results, table_name: str) -> Table:
    """The labeled table of ratios or contrasts, with an `is_withheld` column."""
    rows = results.frames[table_name]
    keys = [key for key in FINDING_KEYS if key in rows]
    shifted_keys = set(get_shifted_rows(results, table_name)[keys].itertuples(index=False))
    flags = [row in shifted_keys for row in rows[keys].itertuples(index=False)]
    table = results[table_name]
    return table.with_frame(table.frame.assign(is_withheld=pd.Series(flags, rows.index, bool)))


def describe_bias(refit: pd.DataFrame) -> str:
    """A warning that names the shifted estimates, or an empty string if there are none."""
    rows = refit[refit["is_moved"]].sort_values("shift", key=abs, ascending=False, kind="stable")
    if rows.empty:
        return ""
    names = list(dict.fromkeys(to_printable(_format_name(row)) for _, row in rows.iterrows()))
    omitted_count = len(names) - MAX_LIST_ITEMS
    suffix = f", and {omitted_count:,} more" if omitted_count > 0 else ""
    return (
        "Runs lost to unmatched picks bias the results. With each such pick given to its nearest"
        " constraint, these move by more than their standard error or cease to be significant,"
        f" and are withheld: {'; '.join(names[:MAX_LIST_ITEMS])}{suffix}. The commonest texts"
        f" behind the largest move: {rows['texts'].iloc[0]}. `storyprobe unmatched` lists them all"
        " to rule on, which costs nothing."
    )


def _format_name(row: pd.Series[str]) -> str:
    if row["source"] == "constraint_tests":
        return f"{row['constraint_id']} for {row['model']} with {row['instruction']}"
    name = row["element"] if pd.isna(row["category"]) else f"{row['category']} in {row['element']}"
    return name if pd.isna(row["factor"]) else f"{name} ({row['level_a']} against {row['level_b']})"


def _refit_results(study: SelectionData, picks: pd.DataFrame) -> NamedTables:
    """Fit the baseline with the restored runs. A level with no valid run remains excluded."""
    runs = study.runs
    run_indices = get_indices(runs["run_id"], picks["run_id"])
    restored_study = copy(study)
    restored_study.picks = study.picks.copy()
    restored_study.picks[run_indices] = 0
    np.add.at(restored_study.picks, (run_indices, picks["category_number"].to_numpy()), 1)
    sample = restored_study.select_sample(
        runs["is_baseline"]
        & ((runs["status"] == "valid") | runs["run_id"].isin(picks["run_id"]))
        & runs["model"].isin(study.baseline.models)
        & runs["instruction"].isin(study.baseline.instructions)
    )
    fits = [("element", composition.fit_element_rates(study, sample))]
    for element in study.elements["element"]:
        if category_rates := composition.fit_category_rates(study, sample, element):
            fits.append(("category", category_rates))
    for scope, rates in fits:
        ratios = rates.estimate_overall(composition.get_reference_cell(study))
        # Exclude `reference_cell`: its sample is so small that one run can shift the ratio.
        yield f"{scope}_rates", ratios[ratios["estimand"] != "reference_cell"]
        for factor in FACTORS:
            if len(rates.get_levels(factor)) > 1 and len(rates.groups) > 1:
                yield f"{scope}_contrasts", rates.compare_levels(factor, 0, 0)


def _compute_shifts(table_name: str, estimates: pd.DataFrame, refit: pd.DataFrame) -> pd.DataFrame:
    """Each ratio's change on the log scale, in standard errors."""
    if "is_reported" in estimates:
        estimates = estimates[estimates["is_reported"]]
    keys = [key for key in [*FINDING_KEYS, "estimand"] if key in refit]
    rows = estimates.dropna(subset="ci_low").merge(refit, on=keys, suffixes=("", "_refit"))
    rows = rows.rename(columns={"rate_ratio": "estimate", "rate_ratio_refit": "refit"})
    # Derived from the interval, which includes the small-sample correction.
    std_error = np.log(rows["ci_high"] / rows["ci_low"]) / (2 * Z_95)
    rows["shift"] = np.log(rows["refit"] / rows["estimate"]) / std_error
    rows["loses_significance"] = (rows["p_value"] < 0.05) & (rows["p_value_refit"] >= 0.05)
    return rows.assign(source=table_name)


def _compute_constraint_shifts(tests: pd.DataFrame) -> pd.DataFrame:
    """Tests are relative to the category, so only non-uniform restored picks cause a shift."""
    rows = tests[tests["is_significant"] & (tests["mean_nearest"] > 0)]
    expected_picks = rows["expected"] + rows["mean_nearest"]
    return rows.assign(
        source="constraint_tests",
        estimate=rows["observed"] / rows["expected"],
        refit=(rows["observed"] + rows["n_nearest"]) / expected_picks,
        shift=(rows["n_nearest"] - rows["mean_nearest"]) / np.sqrt(expected_picks.clip(lower=1)),
    )


def _format_common_texts(picks: pd.DataFrame) -> str:
    counts = picks.groupby("text").size().nlargest(MAX_LIST_ITEMS).items()
    return "; ".join(f'"{to_printable(text)[:MAX_TEXT_LENGTH]}" ({n:,})' for text, n in counts)
