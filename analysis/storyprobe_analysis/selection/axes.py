"""The enrichment of axes among significant constraints. Descriptive, with no hypothesis test."""

import pandas as pd

from storyprobe_analysis.results import NamedTables, make_note
from storyprobe_analysis.selection.data import FACTORS, SelectionData

AXIS_KEYS = ["element", "category", "dimension", "code", "axis"]
AXES_QUERY = "from constraint_axes semi join (from studies where study = $study) using (library_id)"


def compute_axis_tables(study: SelectionData, tests: pd.DataFrame) -> NamedTables:
    axes = study.query(f"{AXES_QUERY} order by all")
    if axes.empty:
        yield make_note("axes", "The library has no axes.")
        return
    if tests[tests["is_significant"]].merge(axes).empty:
        yield make_note("axis_enrichment", "No constraint with axes is significant.")
        return
    nonhuman_tests = tests[~tests["model"].isin(study.baseline.humans)]
    for factor, factor_tests in zip(FACTORS, (tests, nonhuman_tests), strict=True):
        level_count = factor_tests[factor].nunique()
        significant_tests = factor_tests[factor_tests["is_significant"]].merge(axes)
        if level_count == 1:
            yield make_note("axis_enrichment", f"There is one {factor}, so none is enriched.")
        elif len(significant_tests):
            rows = compute_enrichment(significant_tests, factor, study.settings["min_support"])
            yield "axis_enrichment", rows
            yield "shared_axes", find_shared_axes(rows, level_count, study.settings["top_axes"])


def compute_enrichment(axis_tests: pd.DataFrame, factor: str, min_support: int) -> pd.DataFrame:
    """`axis_tests` has one row per test and axis. `rank` is NaN below `min_support`."""
    keys = ["level", "direction"]
    groups = axis_tests.rename(columns={factor: "level"}).groupby([*keys, *AXIS_KEYS])
    rows = groups.agg(support=("weight", "size"), weight=("weight", "sum")).reset_index()
    axis_weight = rows.groupby(["direction", *AXIS_KEYS])["weight"].transform("sum")
    rows["share"] = rows["weight"] / rows.groupby(keys)["weight"].transform("sum")
    rows["share_global"] = axis_weight / rows.groupby("direction")["weight"].transform("sum")
    # Rounded so that equal ratios tie, and support breaks the tie.
    rows["enrichment"] = (rows["share"] / rows["share_global"]).round(12)
    rows = rows.sort_values([*keys, "enrichment", "support"], ascending=[True, True, False, False])
    supported_rows = rows[rows["support"] >= min_support]
    return rows.assign(rank=supported_rows.groupby(keys).cumcount() + 1, factor=factor)


def find_shared_axes(enrichment: pd.DataFrame, level_count: int, max_rank: int) -> pd.DataFrame:
    """Axes that rank within `max_rank` at every level, in more than one direction."""
    rows = enrichment[enrichment["rank"] <= max_rank]
    axis_groups = rows.groupby(AXIS_KEYS)
    is_in_all_levels = axis_groups["level"].transform("nunique") == level_count
    rows = rows[is_in_all_levels & (axis_groups["direction"].transform("nunique") > 1)]
    keys = [*AXIS_KEYS, "level"]
    rows = rows.assign(direction=rows["direction"].mask(rows.duplicated(keys, keep=False), "both"))
    return rows.drop_duplicates(keys).sort_values(keys)
