"""Changes between two sets of baseline runs: two studies, models or instructions."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from storyprobe_analysis.comparison import Comparison, LevelPairs
from storyprobe_analysis.errors import AnalysisError
from storyprobe_analysis.estimators import Columns, Floats, Ints, inference
from storyprobe_analysis.report.wording import format_ci, format_list
from storyprobe_analysis.results.declarations import load_declarations
from storyprobe_analysis.results.table import Table
from storyprobe_analysis.selection.data import FACTORS, PACKAGE, SelectionData
from storyprobe_analysis.selection.design import describe_protocol
from storyprobe_analysis.text import to_printable

MIN_EXPECTED_PICKS = 5
MIN_RUN_COUNT = 5
MAX_DISPLAY_ROWS = 20


class Moments(NamedTuple):
    """The sum and the sum of squares of each item's picks, over one cell's runs."""

    run_count: int
    picks_per_run: int
    sums: Floats
    sums_of_squares: Floats


class RunSubset(NamedTuple):
    study: SelectionData
    # The level to which each factor is restricted, if any.
    filters: dict[str, str]

    def get_levels(self, factor: str) -> list[str]:
        sample = self.study.baseline
        levels = sample.models if factor == "model" else sample.instructions
        level = self.filters.get(factor)
        message = f"Study {self.study.name} has no valid baseline runs"
        if not levels:
            raise AnalysisError(f"{message} (condition 2-2, without decoder bias).")
        if level is not None and level not in levels:
            raise AnalysisError(f"{message} of the {factor} {level!r}. Available: {levels}.")
        return [level] if level else levels

    def compute_moments(self, item_order: Ints) -> dict[tuple[str, str], Moments]:
        """`item_order` indexes the items: the elements, the categories and then the constraints."""
        sample = self.study.baseline
        picks = np.hstack([self.study.sum_by_element(sample).picks, sample.picks])
        cell_indices = np.unique(sample.cell_indices)
        counts = np.split(self.study.constraint_counts["observed"].to_numpy(), len(cell_indices))
        cell_keys = list(product(sample.models, sample.instructions))
        moments = {}
        for cell_index, pick_counts in zip(cell_indices, counts, strict=True):
            run_picks = picks[sample.cell_indices == cell_index]
            sums = np.append(run_picks.sum(axis=0), pick_counts)[item_order]
            # Constraint picks are 0 or 1 per run, so `pick_counts` is also the sum of squares.
            squared_sums = np.append((run_picks**2).sum(axis=0), pick_counts)[item_order]
            k = pick_counts.sum() // len(run_picks)
            moments[cell_keys[cell_index]] = Moments(len(run_picks), k, sums, squared_sums)
        return moments


def estimate_share_change(pairs: list[tuple[Moments, Moments]]) -> Columns:
    """`share_b - share_a` in percentage points, with a Cochran-Mantel-Haenszel test.

    The variance is that of permuting runs between the two cells of each pair.
    """
    weight = share_a = share_b = variance = expected_picks = np.zeros(len(pairs[0][0].sums))
    for a, b in pairs:
        n = a.run_count + b.run_count
        pair_weight = a.run_count * b.run_count / n
        k_a, k_b = a.picks_per_run, b.picks_per_run
        share_sum = a.sums / k_a + b.sums / k_b
        sum_of_squares = a.sums_of_squares / k_a**2 + b.sums_of_squares / k_b**2 - share_sum**2 / n
        weight = weight + pair_weight
        share_a = share_a + pair_weight * a.sums / (a.run_count * k_a)
        share_b = share_b + pair_weight * b.sums / (b.run_count * k_b)
        variance = variance + pair_weight * sum_of_squares / (n - 1)
        expected_picks = expected_picks + (a.sums + b.sums) * min(a.run_count, b.run_count) / n
    # Below MIN_RUN_COUNT, the normal approximation gives p-values that no permutation attains.
    run_count = sum(min(a.run_count, b.run_count) for a, b in pairs)
    is_sparse = (expected_picks < MIN_EXPECTED_PICKS) | (run_count < MIN_RUN_COUNT)
    correction = inference.Correction(np.array(np.inf), np.array(1.0))
    variance = np.where(is_sparse, np.nan, variance / weight**2)
    columns = inference.run_wald_tests((share_b - share_a) / weight, variance, correction)
    columns["note"][is_sparse] = "too few runs or picks for an interval or a test"
    percent_columns = {key: 100 * columns[key] for key in inference.ESTIMATE_COLUMNS}
    return columns | percent_columns | {"share_a": share_a / weight, "share_b": share_b / weight}


def compare_studies(db: DuckDBPyConnection, studies: list[str], pairs: LevelPairs) -> Comparison:
    filters = [{factor: pair[i] for factor, pair in pairs.items()} for i in (0, 1)]
    a, b = (RunSubset(SelectionData(db, studies[i]), filters[i]) for i in (0, 1))
    rows, notes = _compute_changes(a, b)
    table = load_declarations(PACKAGE).build_table("comparison", [rows])
    labeled_rows = table.frame.copy()
    labeled_rows["model_a"] = rows["model_a"].map(a.study.get_label, "ignore")
    labeled_rows["model_b"] = rows["model_b"].map(b.study.get_label, "ignore")
    max_q = a.study.settings["contrast_q"]
    finding = "\n".join(map(to_printable, _describe_changes(labeled_rows, max_q)))
    tables = list(_build_tables(table.with_frame(labeled_rows), max_q))
    return Comparison(notes, finding, tables, table.frame)


def _describe_changes(rows: pd.DataFrame, max_q: float) -> Iterator[str]:
    """List the first model pair's intervals: non-significance does not imply equivalence."""
    elements = rows[rows["scope"] == "element"].drop_duplicates("element").head(MAX_DISPLAY_ROWS)
    models = elements.iloc[0][["model_a", "model_b"]].dropna().unique()
    yield f"Shares of the picks of {format_list(models) if len(models) else 'all models'}:"
    for row in elements.to_dict("records"):
        yield (
            f"  {row['element']}: {row['share_a']:.1%} to {row['share_b']:.1%}, or"
            f" {row['change_pp']:+z.1f} points ({format_ci(row, '+z.1f')})"
        )
    yield (
        f"{(rows['q_value'] < max_q).sum():,} of {rows['p_value'].count():,} tests find a change at"
        f" q < {max_q:g}. Another {rows['p_value'].isna().sum():,} could not be made (too few runs"
        " or picks, or no variation)."
    )


def _compute_changes(a: RunSubset, b: RunSubset) -> tuple[pd.DataFrame, list[str]]:
    """Return (rows, notes). Per-pair and pooled rows form one Benjamini-Hochberg family."""
    items_a, items_b = _list_items(a.study), _list_items(b.study)
    item_order = _align_items(items_a, items_b)
    cells = product(_pair_levels(a, b, "model"), _pair_levels(a, b, "instruction"))
    moments_a = a.compute_moments(np.arange(len(items_a)))
    moments_b = b.compute_moments(item_order)
    strata: dict[tuple[str | None, ...], list[tuple[Moments, Moments]]] = defaultdict(list)
    for models, instructions in cells:
        cell_a, cell_b = zip(models, instructions, strict=True)
        if cell_a in moments_a and cell_b in moments_b:
            strata[models].append((moments_a[cell_a], moments_b[cell_b]))
    if not strata:
        message = f"Studies {a.study.name} and {b.study.name} share no (model, instruction) pair"
        raise AnalysisError(f"{message} with valid baseline runs.")
    run_count_a, run_count_b = _count_runs(list(chain(*strata.values())))
    nonhuman_strata = [strata[key] for key in strata if key[0] not in a.study.baseline.humans]
    if len(nonhuman_strata) > 1:
        strata = {(None, None): list(chain(*nonhuman_strata)), **strata}
    frames = []
    for (model_a, model_b), pairs in strata.items():
        count_a, count_b = _count_runs(pairs)
        frame = items_a.assign(model_a=model_a, model_b=model_b, n_runs_a=count_a, n_runs_b=count_b)
        frames.append(frame.assign(**estimate_share_change(pairs)))
    rows = pd.concat(frames, ignore_index=True).rename(columns={"estimate": "change_pp"})
    notes = [*_describe_runs(a, "First", run_count_a), *_describe_runs(b, "Second", run_count_b)]
    texts_b = items_b["text"].fillna("").to_numpy()[item_order]
    if reworded_count := (items_a["text"].fillna("") != texts_b).sum():
        notes.append(f"Constraints are paired by id; {reworded_count:,} are worded differently.")
    return rows.assign(q_value=inference.compute_q_values(rows["p_value"])), notes


def _count_runs(pairs: list[tuple[Moments, Moments]]) -> tuple[int, int]:
    return sum(a.run_count for a, _ in pairs), sum(b.run_count for _, b in pairs)


def _align_items(items_a: pd.DataFrame, items_b: pd.DataFrame) -> Ints:
    """The index in `items_b` of each row of `items_a`."""
    keys = ["element", "category", "constraint_id"]
    a, b = (pd.MultiIndex.from_frame(items[keys].fillna("")) for items in (items_a, items_b))
    if mismatched_ids := [key for *_, key in a.symmetric_difference(b) if key]:
        raise AnalysisError(
            "The two libraries must have the same ids, with matching `element` and `category`."
            f" The first mismatch is at constraint_id {mismatched_ids[0]!r}."
        )
    return np.asarray(b.get_indexer(a), np.int64)


def _list_items(study: SelectionData) -> pd.DataFrame:
    elements = study.elements.assign(scope="element")
    categories = study.categories.assign(scope="category")
    return pd.concat([elements, categories, study.constraints.assign(scope="constraint")])


def _pair_levels(a: RunSubset, b: RunSubset, factor: str) -> list[tuple[str, str]]:
    levels_a, levels_b = a.get_levels(factor), b.get_levels(factor)
    if len(levels_a) == len(levels_b) == 1:
        return [(levels_a[0], levels_b[0])]
    if not set(levels_a) & set(levels_b):
        message = f"{a.study.name} and {b.study.name} share no {factor}: {levels_a} vs. {levels_b}."
        raise AnalysisError(f"{message} Specify a pair with `--{factor}s A B`.")
    return [(level, level) for level in levels_a if level in levels_b]


def _describe_runs(subset: RunSubset, label: str, run_count: int) -> Iterator[str]:
    runs = subset.study.runs.query("is_baseline")
    for factor, level in subset.filters.items():
        runs = runs[runs[factor] == level]
    excluded_counts = runs["status"].value_counts().sort_index().to_dict()
    excluded_counts["with no counterpart"] = excluded_counts.pop("valid") - run_count
    causes = ", ".join(f"{count} {cause}" for cause, count in excluded_counts.items() if count)
    name = "; ".join([subset.study.name, *(", ".join(subset.get_levels(key)) for key in FACTORS)])
    yield to_printable(f"{label} ({name}): {run_count:,} runs used; left out: {causes or 'none'}.")
    numbered_runs = runs[runs["answer_format"] == "numbers"]
    run_groups = numbered_runs, numbered_runs[numbered_runs["is_constrained"]]
    labels = (list(map(subset.study.get_label, rows["model"].unique())) for rows in run_groups)
    yield from describe_protocol(*labels)


def _build_tables(table: Table, max_q: float) -> Iterator[Table]:
    """Every element's estimate, and the largest significant changes in the other scopes."""
    column_template = "model_a model_b element {} share_a share_b change_pp q_value"
    element_table = table.filter_rows(scope="element")
    yield element_table.select_columns(column_template.format(""), title="Changes by element")
    for scope, key in (("category", "category"), ("constraint", "constraint_id")):
        changes = table.filter_rows(scope=scope).frame.query("q_value < @max_q")
        top_changes = changes.loc[changes["change_pp"].abs().nlargest(MAX_DISPLAY_ROWS).index]
        title = f"Largest changes by {scope} ({len(top_changes)} of {len(changes)})"
        yield table.with_frame(top_changes).select_columns(column_template.format(key), title=title)
