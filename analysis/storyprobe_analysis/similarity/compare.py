"""Comparison of two studies' systems: paired on common triples, unpaired on disjoint triples."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection
from scipy.stats import fisher_exact

from storyprobe_analysis.comparison import Comparison, LevelPairs
from storyprobe_analysis.errors import AnalysisError
from storyprobe_analysis.estimators import proportions
from storyprobe_analysis.report.wording import Record, format_ci, format_count, format_list
from storyprobe_analysis.results.source import Source
from storyprobe_analysis.results.table import FORMATTERS
from storyprobe_analysis.similarity.evaluation import read_view
from storyprobe_analysis.similarity.findings import format_system
from storyprobe_analysis.similarity.tuning import DECLARATIONS

SCOPE_TITLES = {
    "common": "On the triples that both were asked (paired)",
    "separate": "On the triples that only one was asked (not paired)",
    "all": "On all of each side's triples (not tested)",
}
DISPLAYED_COLUMNS = "model_a method_a model_b method_b n_a accuracy_a n_b accuracy_b change p_holm"
JOIN_KEYS = ["triple_key", "copy_number"]
# A system is a (model, method) pair.
type System = tuple[str, str]
type Verdicts = dict[System, pd.DataFrame]


def compare_studies(db: DuckDBPyConnection, studies: list[str], levels: LevelPairs) -> Comparison:
    if "instruction" in levels:
        raise AnalysisError(f"--instructions does not apply to the similarity studies {studies}.")
    source_a, source_b = (Source(db, study) for study in studies)
    model_a, model_b = levels.get("model", (None, None))
    verdicts_a = _read_verdicts(source_a, model_a)
    verdicts_b = _read_verdicts(source_b, model_b)
    system_pairs = _match_systems(list(verdicts_a), list(verdicts_b))
    change_rows = []
    notes = []
    for a, b in system_pairs:
        triples = verdicts_a[a].merge(verdicts_b[b], "outer", on=JOIN_KEYS, suffixes=("_a", "_b"))
        is_common = triples["is_correct_a"].notna() & triples["is_correct_b"].notna()
        has_conflict = is_common & (triples["correct_story_id_a"] != triples["correct_story_id_b"])
        if has_conflict.any():
            count_text = format_count(has_conflict.sum(), "triple")
            notes.append(f"Not tested: {count_text} with conflicting labels in the two studies.")
        subsets = {"common": triples[is_common & ~has_conflict], "separate": triples[~is_common]}
        if all(len(subset) < len(triples) for subset in subsets.values()):
            subsets["all"] = triples
        system_keys = {"model_a": a[0], "method_a": a[1], "model_b": b[0], "method_b": b[1]}
        for scope, subset in subsets.items():
            if subset["is_correct_a"].count() and subset["is_correct_b"].count():
                change_rows.append(system_keys | _estimate_change(scope, subset))
    notes += _describe_exclusions(source_a, verdicts_a, {a for a, _ in system_pairs})
    notes += _describe_exclusions(source_b, verdicts_b, {b for _, b in system_pairs})
    changes = pd.DataFrame(change_rows)
    changes["p_holm"] = proportions.adjust_holm(changes["p_value"].dropna())
    table = DECLARATIONS.build_table("judge_changes", [changes])
    unlabeled_frame = table.frame.copy()
    table.frame["model_a"] = changes["model_a"].map(source_a.get_label)
    table.frame["model_b"] = changes["model_b"].map(source_b.get_label)
    scope_tables = [
        table.filter_rows(scope=scope).select_columns(DISPLAYED_COLUMNS, title=title)
        for scope, title in SCOPE_TITLES.items()
    ]
    return Comparison(notes, _describe_changes(table.to_records()), scope_tables, unlabeled_frame)


def _read_verdicts(source: Source, model: str | None) -> Verdicts:
    rows = read_view(source, "int_triple_verdicts", "is_correct is not null")
    verdicts = {
        (str(name), str(method)): group[[*JOIN_KEYS, "correct_story_id", "is_correct", "status"]]
        for (name, method), group in rows.groupby(["model", "method"])
        if model in (None, name)
    }
    if not verdicts:
        model_names = format_list(sorted(set(rows["model"])))
        suffix = f" from model {model!r}. Models with verdicts: {model_names}" if model else ""
        raise AnalysisError(f"Study {source.name} has no verdict on a labelled triple{suffix}.")
    return verdicts


def _match_systems(systems_a: list[System], systems_b: list[System]) -> list[tuple[System, System]]:
    """Pair equally named or sole models, then equal methods (all methods if none is common)."""
    models_a, models_b = (sorted({model for model, _ in side}) for side in (systems_a, systems_b))
    is_one_to_one = len(models_a) == len(models_b) == 1
    pairs = [(a, b) for a, b in product(systems_a, systems_b) if is_one_to_one or a[0] == b[0]]
    if not pairs:
        raise AnalysisError(f"{models_a} and {models_b} share no model. Specify --models A B.")
    models_with_common_method = {a[0] for a, b in pairs if a[1] == b[1]}
    return [(a, b) for a, b in pairs if a[1] == b[1] or a[0] not in models_with_common_method]


def _estimate_change(scope: str, verdicts: pd.DataFrame) -> Record:
    """Study B's accuracy minus study A's, with a paired, unpaired or no test, by `scope`."""
    a, b = (verdicts[f"is_correct_{side}"].dropna().astype(bool) for side in "ab")
    low_a, high_a = proportions.compute_wilson_interval(a.sum(), len(a))
    low_b, high_b = proportions.compute_wilson_interval(b.sum(), len(b))
    change = b.mean() - a.mean()
    ci_low = ci_high = p_value = np.nan
    if scope == "common":
        win_count, loss_count = int((b & ~a).sum()), int((a & ~b).sum())
        ci_low, ci_high = proportions.bootstrap_difference(win_count, loss_count, len(a))
        p_value = proportions.run_mcnemar_test(win_count, loss_count)
    elif scope == "separate":  # Newcombe's interval, from the two Wilson intervals.
        ci_low = change - np.hypot(b.mean() - low_b, high_a - a.mean())
        ci_high = change + np.hypot(high_b - b.mean(), a.mean() - low_a)
        p_value = fisher_exact(np.array([[a.sum(), (~a).sum()], [b.sum(), (~b).sum()]])).pvalue
    return (
        {"scope": scope, "change": change, "ci_low": ci_low, "ci_high": ci_high, "p_value": p_value}
        | {"n_a": len(a), "accuracy_a": a.mean(), "ci_low_a": low_a, "ci_high_a": high_a}
        | {"n_b": len(b), "accuracy_b": b.mean(), "ci_low_b": low_b, "ci_high_b": high_b}
    )


def _describe_exclusions(source: Source, verdicts: Verdicts, matches: set[System]) -> Iterator[str]:
    if unmatched_systems := [system for system in verdicts if system not in matches]:
        labels = (f"{source.get_label(model)} ({method})" for model, method in unmatched_systems)
        yield f"{source.name}: no counterpart for {format_list(labels)}."
    if any((verdicts[system]["status"] == "review_pending").any() for system in matches):
        yield f"{source.name}: first verdicts are used for triples whose review is pending."


def _describe_changes(rows: list[Record]) -> str:
    tested_rows = [row for row in rows if row["scope"] != "all"]
    significant_count = sum(row["p_holm"] < 0.05 for row in tested_rows)
    text = (
        f"Of {format_count(len(tested_rows), 'test')}, {significant_count or 'none'} found a change"
        " beyond chance (Holm's correction, 5% level). Failed answers count as wrong."
    )
    if tested_rows:
        row = max(tested_rows, key=lambda row: abs(row["change"]))
        text += (
            f" The largest change, from {format_system(row, '_a')} to {format_system(row, '_b')},"
            f" is {FORMATTERS['points'](row['change'])} points ({format_ci(row, 'points')})."
        )
    if any(row["scope"] == "separate" for row in rows):
        text += " Where the triples differ, a change may come from the triples and not the system."
    return text
