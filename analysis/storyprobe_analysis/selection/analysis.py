"""The results tables of a selection study. docs/methods/selection.md explains their statistics."""

from duckdb import DuckDBPyConnection

from storyprobe_analysis.results import NamedTables, make_note
from storyprobe_analysis.selection import unmatched_bias
from storyprobe_analysis.selection.adjusted import compute_adjusted_tables
from storyprobe_analysis.selection.axes import compute_axis_tables
from storyprobe_analysis.selection.composition import compute_rate_tables, compute_sensitivity
from storyprobe_analysis.selection.conditions import compute_condition_tables
from storyprobe_analysis.selection.constraints import run_constraint_tests
from storyprobe_analysis.selection.data import SelectionData
from storyprobe_analysis.selection.position import compute_position_tables
from storyprobe_analysis.selection.profiles import compute_profile_tables
from storyprobe_analysis.selection.variants import compute_variant_tables


def compute_tables(db: DuckDBPyConnection, study_name: str) -> NamedTables:
    study = SelectionData(db, study_name)
    study.check_settings()
    if len(study.baseline.picks):
        constraint_tests = run_constraint_tests(study)
        tables = [*compute_rate_tables(study), ("constraint_tests", constraint_tests)]
        yield from tables
        yield "nearest_refit", unmatched_bias.refit_estimates(study, tables)
        yield from compute_adjusted_tables(study)
        yield from compute_axis_tables(study, constraint_tests)
        yield from compute_profile_tables(study)
    else:
        yield make_note(
            "composition",
            "Rates, constraint tests, axes, reliability, distances and diversity need valid runs"
            " of condition 2-2 (from stage 2, if the study has one) without decoder bias, and there"
            " are none.",
        )
    yield from compute_variant_tables(study)
    yield from compute_sensitivity(study)
    yield from compute_condition_tables(study)
    yield from compute_position_tables(study)
