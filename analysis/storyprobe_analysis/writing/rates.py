"""Each writer's unprompted and adherence rates, for every available basis (verdict source)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from storyprobe_analysis.estimators import Columns, Ints, clustered
from storyprobe_analysis.report.wording import Record
from storyprobe_analysis.results import NamedTables, Results
from storyprobe_analysis.writing.data import WritingData, to_columns

CORRECTED = "corrected"
JUDGE_ONLY = "judge only"
LABELS_ONLY = "labels only"
LENIENT = "unsupported as yes"
OPTIONAL_BASES = {"echoes as no": "non_echo_verdict", "without self-judging": "non_self_verdict"}
BASIS_TABLES = {"free": "expression_bases", "assigned": "adherence_bases"}
PRIMARY_TABLES = {"free": "expression_rates", "assigned": "adherence"}
MIN_LABELED_STORIES = 2
# Labels per category are sparse, and a rate corrected with fewer labels has high variance.
MIN_CATEGORY_LABELS = 20


def compute_rate_tables(source: WritingData) -> NamedTables:
    for condition, table_name in BASIS_TABLES.items():
        if rows := list(_compute_rows(source, condition)):
            frame = _mark_primary_rows(pd.DataFrame(rows))
            yield table_name, frame
            yield PRIMARY_TABLES[condition], frame[frame["is_headline"] & frame["element"].notna()]


def get_overall_rows(results: Results, table: str, column: str) -> list[Record]:
    """Each writer's primary row over all elements, sorted by descending `column`."""
    rows = results[table].filter_rows(is_headline=True).drop_nulls(column).frame
    rows = rows[rows["element"].isna()]
    return rows.sort_values(column, ascending=False, kind="stable").to_dict("records")


def _mark_primary_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Per writer and grouping depth, mark CORRECTED if all groups qualify, else JUDGE_ONLY."""
    group_depth = frame.filter(["element", "category"]).count(axis=1)
    has_enough_labels = (group_depth < 2) | (frame["n_labels"] >= MIN_CATEGORY_LABELS)
    is_corrected = has_enough_labels & (frame["basis"] == CORRECTED)
    group_keys = [frame["writer"], group_depth]
    corrected_count = is_corrected.groupby(group_keys).transform("sum")
    judge_only_count = (frame["basis"] == JUDGE_ONLY).groupby(group_keys).transform("sum")
    primary_basis = np.where(corrected_count == judge_only_count, CORRECTED, JUDGE_ONLY)
    return frame.assign(is_headline=frame["basis"] == primary_basis)


def _get_basis_columns(source: WritingData) -> dict[str, str]:
    """The verdict column of each basis. An optional basis is omitted if it equals `verdict`."""
    bases = {CORRECTED: "verdict", LABELS_ONLY: "label"} if source.checks["label"].count() else {}
    bases |= {JUDGE_ONLY: "verdict", LENIENT: "lenient_verdict"}
    for basis, column in OPTIONAL_BASES.items():
        if not source.checks[column].equals(source.checks["verdict"]):
            bases[basis] = column
    if len(source.judges) > 1:
        bases |= {
            f"{source.get_label(name)} alone": column for column, name in source.judges.items()
        }
    return bases


def _compute_rows(source: WritingData, condition: str) -> Iterator[Record]:
    bases = _get_basis_columns(source)
    levels = ["element", "category"] if condition == "free" else ["element"]
    for writer, checks in source.checks[source.checks["condition"] == condition].groupby("writer"):
        arrays = {name: checks[name].to_numpy() for name in checks.select_dtypes("float").columns}
        # Reindexed, so that influence arrays are no longer than this writer's story count.
        arrays["story_index"] = pd.factorize(checks["story_index"])[0]
        is_assigned = checks["is_assigned"].to_numpy()
        for group_keys, indices in _group_indices(checks, levels):
            samples = [indices]
            if condition == "assigned":
                samples = [indices[is_assigned[indices]], indices[~is_assigned[indices]]]
            for basis, column in bases.items():
                if row := _estimate_row(arrays, samples, basis, column):
                    yield {"writer": writer, "basis": basis} | group_keys | row


def _group_indices(checks: pd.DataFrame, levels: list[str]) -> Iterator[tuple[Record, Ints]]:
    """The keys and row indices of all checks, then of each element and its categories."""
    yield dict.fromkeys(levels), np.arange(len(checks))
    if levels:
        for name, indices in checks.groupby(levels[0]).indices.items():
            for keys, inner_indices in _group_indices(checks[levels].iloc[indices], levels[1:]):
                yield keys | {levels[0]: name}, np.asarray(indices)[inner_indices]


def _estimate_row(arrays: Columns, samples: list[Ints], basis: str, column: str) -> Record | None:
    """`samples` indexes the checks of one rate, or the assigned and unassigned checks of a lift."""
    samples = [indices[~np.isnan(arrays[column][indices])] for indices in samples]
    all_indices = np.concatenate(samples)
    if not len(all_indices):
        return None
    rates = []
    for indices in samples:
        story_indices = arrays["story_index"][indices]
        verdicts, labels = arrays[column][indices], arrays["label"][indices]
        sampling_weights = arrays["sampling_weight"][indices]
        weights = arrays["element_weight"][indices]
        if basis == LABELS_ONLY:
            rate = clustered.estimate_rate(story_indices, labels, weights * sampling_weights)
        elif basis != CORRECTED:
            rate = clustered.estimate_rate(story_indices, verdicts, weights)
        elif len(indices) and len(set(story_indices[~np.isnan(labels)])) < MIN_LABELED_STORIES:
            return None
        else:
            rate = clustered.estimate_ppi_rate(
                story_indices, verdicts, labels, sampling_weights, weights
            )
        rates.append(rate)
    label_count = np.isfinite(arrays["label"][all_indices]).sum()
    row: Record = {
        "n_stories": len(np.unique(arrays["story_index"][all_indices])),
        "n_checks": len(all_indices),
        "n_labels": label_count if basis in (CORRECTED, LABELS_ONLY) else 0,
    }
    if len(rates) == 1:
        return row | to_columns("rate", rates[0].estimate, "ci") | {"power": rates[0].power}
    for name, rate in zip(("assigned", "unassigned"), rates, strict=True):
        row |= to_columns(f"{name}_rate", rate.estimate, name) | {f"{name}_power": rate.power}
    return row | to_columns("lift", clustered.subtract_rates(*rates), "ci")
