"""The replications needed to detect a rate ratio between two groups of runs, and their cost."""

import math

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection
from scipy.special import ndtri

from storyprobe_analysis.errors import AnalysisError
from storyprobe_analysis.selection.data import SelectionData, read_view
from storyprobe_analysis.text import format_table, to_printable

# As in Style over Story: attain the target power in 80% of strata, at 90th-percentile dispersion.
COVERAGE = 0.8
DISPERSION_QUANTILE = 0.9
DEFAULT_RATE_RATIOS = {"element": 1.2, "category": 1.5}


def compute_run_count(
    picks_per_run: float, dispersion: float, rate_ratio: float, alpha: float, power: float
) -> int:
    """The valid runs per group that are required to detect `rate_ratio`."""
    z = ndtri(power) - ndtri(alpha / 2)
    run_count = 2 * dispersion * z**2 / (picks_per_run * math.log(rate_ratio) ** 2)
    if not run_count < 1e9:
        raise AnalysisError(f"{rate_ratio=:.12g} with {picks_per_run=:g} requires over 1e9 runs.")
    return math.ceil(run_count)


def estimate_pilot_rates(study: SelectionData) -> dict[str, tuple[float, float]]:
    """The planning values (picks per run, dispersion) by scope. A stratum is a (group, cell)."""
    mask = (study.runs["condition"] == "2-2") & (study.runs["status"] == "valid")
    sample = study.select_sample(mask).drop_humans()
    if np.bincount(sample.cell_indices, minlength=1).max() < 2:
        raise AnalysisError(
            f"Study {study.name} has no (model, instruction) pair with two valid runs of condition"
            " 2-2 without decoder bias. Increase `replications`, or pass --picks instead of STUDY."
        )
    rates = {}
    for scope, scope_sample in (("element", study.sum_by_element(sample)), ("category", sample)):
        cell_groups = pd.DataFrame(scope_sample.picks).groupby(scope_sample.cell_indices)
        mean_picks = cell_groups.mean().to_numpy()
        dispersion = cell_groups.var().to_numpy()[mean_picks > 0] / mean_picks[mean_picks > 0]
        # A fixed pick count causes underdispersion; the lower bound of 1 is conservative.
        phi = max(1.0, float(np.nanquantile(dispersion, DISPERSION_QUANTILE)))
        rates[scope] = float(np.quantile(mean_picks, 1 - COVERAGE)), phi
    return rates


def plan_replications(models: pd.DataFrame, run_count: int) -> tuple[int, float]:
    """(replication count, total cost in USD) for `run_count` expected valid runs per model."""
    replication_count = math.ceil(run_count / models.query("valid_share > 0")["valid_share"].min())
    replication_cost_usd = (models["cost_usd"] * models["n_instructions"]).sum(skipna=False)
    return replication_count, replication_count * replication_cost_usd


def describe_power_from_rates(
    rate_ratio: float | None,
    picks_per_run: float | None,
    dispersion: float | None,
    run_cost_usd: float | None,
    alpha: float,
    power: float,
) -> str:
    rate_ratio = rate_ratio or DEFAULT_RATE_RATIOS["element"]
    picks_per_run = picks_per_run or 5
    dispersion = dispersion or 1
    run_count = compute_run_count(picks_per_run, dispersion, rate_ratio, alpha, power)
    cost_text = "To estimate the cost, pass --cost-per-run or a pilot STUDY."
    if run_cost_usd is not None:
        cost_text = f"Cost: {_format_cost(run_count * run_cost_usd)} per model and instruction."
    return (
        f"{run_count:,} valid runs per model and instruction detect a rate ratio of {rate_ratio:g}"
        f" with power {power:g} at alpha {alpha:g}\n({picks_per_run:g} picks per run, dispersion"
        f" {dispersion:g}).\n{cost_text}"
    )


def describe_power_from_pilot(
    db: DuckDBPyConnection,
    study_name: str,
    rate_ratio: float | None,
    dispersion: float | None,
    run_cost_usd: float | None,
    alpha: float,
    power: float,
) -> str:
    pilot_study = SelectionData(db, study_name)
    models = read_view(pilot_study, "int_pilot_models")
    if run_cost_usd is not None:
        models = models.assign(cost_usd=run_cost_usd, n_unpriced=0)
    rows = []
    for scope, (picks_per_run, measured_dispersion) in estimate_pilot_rates(pilot_study).items():
        target_ratio = rate_ratio or DEFAULT_RATE_RATIOS[scope]
        phi = dispersion or measured_dispersion
        plan_values: list[object] = ["not estimable: many strata have no picks yet", None, None]
        if picks_per_run:
            run_count = compute_run_count(picks_per_run, phi, target_ratio, alpha, power)
            replication_count, cost_usd = plan_replications(models, run_count)
            plan_values = [run_count, replication_count, _format_cost(cost_usd)]
        rows.append((scope, target_ratio, f"{picks_per_run:.2f}", f"{phi:.2f}", *plan_values))
    header = ["Scope", "Ratio", "Picks per run", "Dispersion", "Valid runs", "Replications", "Cost"]
    lines = [
        format_table(header, rows),
        f"\nPower {power:g} at alpha {alpha:g}, in {COVERAGE:.0%} of strata. Replications allow for"
        " invalid answers.\nThe cost is for condition 2-2 with every model and instruction.",
    ]
    for row in models.to_dict("records"):
        label = to_printable(row["model"])
        if not row["valid_share"] > 0:
            lines.append(f"{label} has no valid runs, so the estimates exclude this model.")
        if row["n_unpriced"]:
            lines.append(f"{label}: the mean cost excludes {row['n_unpriced']} unpriced runs.")
    return "\n".join(lines)


def _format_cost(cost_usd: float) -> str:
    return "unknown" if math.isnan(cost_usd) else f"${cost_usd:,.2f}"
