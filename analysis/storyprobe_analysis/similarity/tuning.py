"""Evaluation of candidate gates on stored responses, with the `gate_is_weak` macro from dbt."""

import json
from itertools import product

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from storyprobe_analysis.estimators import Floats, Ints
from storyprobe_analysis.estimators.inference import Z_95
from storyprobe_analysis.report.wording import Record
from storyprobe_analysis.results.declarations import load_declarations
from storyprobe_analysis.results.source import Source
from storyprobe_analysis.similarity.evaluation import read_view

PACKAGE = "storyprobe_analysis.similarity"
DECLARATIONS = load_declarations(PACKAGE)
THRESHOLD_COLUMNS = ["min_margin", "min_aspect_margin"]
RULE_COLUMNS = [*THRESHOLD_COLUMNS, "none_limit"]
CANDIDATE_COUNT = 2_000
BLOCK_COUNT = 100
FOLD_COUNT = 10
REPEAT_COUNT = 20
MIN_TRIPLE_COUNT = 2 * FOLD_COUNT
# Copies of a triple have the same `triple_rank` and `block`, which prevents fold leakage.
CREATE_INPUTS_SQL = f"""create or replace temp table gate_inputs as
select *, triple_rank % {BLOCK_COUNT} as block
from intermediate.int_gate_inputs where study = ? and step = ? and model = ?"""
BLOCK_DELTAS_QUERY = "select block, sum(gain)::bigint from gate_inputs group by all order by all"


def format_gate_name(model: str, step: str) -> str:
    return model if step == "verbose_scoring" else f"{model} ({step})"


def tune_gates(source: Source) -> tuple[dict[str, pd.DataFrame], list[Record]]:
    """The tuning tables, and the skipped rows of int_gate_summaries with their `skip_reason`."""
    frames: dict[str, list[pd.DataFrame]] = {"gate_tuning": [], "gate_grid": []}
    skipped_gates = []
    for gate in read_view(source, "int_gate_summaries").to_dict("records"):
        if reason := _get_skip_reason(gate):
            skipped_gates.append(gate | {"skip_reason": reason})
            continue
        source.db.execute(CREATE_INPUTS_SQL, [source.name, gate["step"], gate["model"]])
        best_gate = _search_gates(source.db, gate, np.random.default_rng(source.definition["seed"]))
        columns = DECLARATIONS.tables["gate_tuning"]["columns"].split()
        frames["gate_tuning"].append(pd.DataFrame([gate | best_gate], columns=columns))
        frames["gate_grid"].append(_evaluate_grid(source.db, gate))
        source.db.execute("drop table gate_inputs")
    tables = {name: DECLARATIONS.build_table(name, frames[name]).frame for name in frames}
    return tables, skipped_gates


def _get_skip_reason(gate: Record) -> str | None:
    if gate["n_review_missing"]:
        return f"{gate['n_review_missing']:,} of {gate['n']:,} labelled triples have no review"
    if gate["n_swap_missing"] and gate["use_swap"]:
        return f"{gate['n_swap_missing']:,} swapped answers have not been collected"
    if gate["n_distinct"] < MIN_TRIPLE_COUNT:
        return f"cross-validation needs at least {MIN_TRIPLE_COUNT} different labelled triples"
    return None


def cross_validate(correct_count_deltas: Ints, rng: np.random.Generator) -> Floats:
    """Each block's delta under the training folds' best gate, averaged over repeated splits.

    `correct_count_deltas` has shape (gate count, block count). Ties select the first gate.
    """
    held_out_deltas = np.zeros(correct_count_deltas.shape[1])
    total_deltas = correct_count_deltas.sum(axis=1)
    for _ in range(REPEAT_COUNT):
        for fold in np.array_split(rng.permutation(len(held_out_deltas)), FOLD_COUNT):
            best_index = np.argmax(total_deltas - correct_count_deltas[:, fold].sum(axis=1))
            held_out_deltas[fold] += correct_count_deltas[best_index, fold]
    return held_out_deltas / REPEAT_COUNT


def _search_gates(db: DuckDBPyConnection, gate: Record, rng: np.random.Generator) -> Record:
    candidates = _sample_candidates(gate, rng)
    routed_counts, correct_count_deltas = _evaluate_candidates(db, gate, candidates)
    # Ties in accuracy select the gate with the fewest reviews, a criterion that uses no label.
    sorted_indices = np.argsort(routed_counts, kind="stable")
    sorted_deltas = correct_count_deltas[sorted_indices]
    best_index = sorted_indices[np.argmax(sorted_deltas.sum(axis=1))]
    block_indices, block_deltas = np.array(db.execute(BLOCK_DELTAS_QUERY).fetchall()).T
    cv_gain = cross_validate(sorted_deltas[:, block_indices], rng).sum() / gate["n"]
    # The folds' selected gates are correlated, so held-out deltas underestimate the variance (80%
    # interval coverage on noise). The variance of `block_deltas` is a conservative estimate.
    std_error = block_deltas.std(ddof=1) * np.sqrt(len(block_indices)) / gate["n"]
    best_gate = {name: float(column.iloc[best_index]) for name, column in candidates.items()}
    return best_gate | {
        "weights": json.dumps({name: best_gate[f"{name}_weight"] for name in gate["aspects"]}),
        "method": gate["step"],
        "current_gain": correct_count_deltas[0].sum() / gate["n"],
        "in_sample_gain": correct_count_deltas[best_index].sum() / gate["n"],
        "cv_gain": cv_gain,
        "cv_ci_low": cv_gain - Z_95 * std_error,
        "cv_ci_high": cv_gain + Z_95 * std_error,
        "weak_share": routed_counts[best_index] / gate["n"],
    }


def _list_weight_columns(gate: Record) -> list[str]:
    return [f"{aspect}_weight" for aspect in gate["aspects"]]


def _build_current_candidate(gate: Record) -> pd.DataFrame:
    values = [*gate["weights"], *(gate[name] for name in RULE_COLUMNS)]
    return pd.DataFrame([values], columns=_list_weight_columns(gate) + RULE_COLUMNS, dtype=float)


def _sample_candidates(gate: Record, rng: np.random.Generator) -> pd.DataFrame:
    """The configured gate, gates with thresholds 0 and 1, and CANDIDATE_COUNT random gates."""
    aspect_count = len(gate["aspects"])
    cut_points = np.sort(rng.integers(0, 21, (CANDIDATE_COUNT, aspect_count - 1)))
    weights = np.diff(cut_points, prepend=0, append=20) / 20
    none_limits = [np.nan] * aspect_count + list(range(1, aspect_count + 1))
    random_gates = pd.DataFrame(weights, columns=_list_weight_columns(gate)).assign(
        min_margin=rng.integers(0, 51, CANDIDATE_COUNT) / 100,
        min_aspect_margin=rng.integers(0, 13, CANDIDATE_COUNT) / 20,
        none_limit=rng.choice(none_limits, CANDIDATE_COUNT),
    )
    current_gate = _build_current_candidate(gate)
    min_threshold_gate = current_gate.assign(min_margin=0, min_aspect_margin=0, none_limit=np.nan)
    max_threshold_gate = current_gate.assign(min_margin=1, min_aspect_margin=1, none_limit=np.nan)
    candidates = [current_gate, min_threshold_gate, max_threshold_gate, random_gates]
    return pd.concat(candidates, ignore_index=True)


def _evaluate_grid(db: DuckDBPyConnection, gate: Record) -> pd.DataFrame:
    margins = sorted({gate["min_margin"], *np.arange(21) / 50})
    aspect_margins = sorted({gate["min_aspect_margin"], *np.arange(13) / 20})
    grid = pd.DataFrame(product(margins, aspect_margins), columns=THRESHOLD_COLUMNS)
    candidates = grid.merge(_build_current_candidate(gate).drop(columns=grid.columns), how="cross")
    grid["is_current"] = (grid == [gate[name] for name in THRESHOLD_COLUMNS]).all(axis=1)
    grid["n_weak"], correct_count_deltas = _evaluate_candidates(db, gate, candidates)
    grid["accuracy"] = (gate["n_correct"] + correct_count_deltas.sum(axis=1)) / gate["n"]
    return grid.assign(model=gate["model"], method=gate["step"], n=gate["n"])


def _evaluate_candidates(
    db: DuckDBPyConnection, gate: Record, candidates: pd.DataFrame
) -> tuple[Ints, Ints]:
    """Each candidate's routed triple count, and its change in correct verdicts per block."""
    db.register("candidates", candidates.assign(use_swap=gate["use_swap"]).reset_index())
    # The query has one column per aspect, because DuckDB list operations are many times slower.
    weight_columns = _list_weight_columns(gate)
    margins_sql = ", ".join(
        f"margins[{index}] as {name}_margin" for index, name in enumerate(weight_columns, 1)
    )
    decimal_columns = weight_columns + THRESHOLD_COLUMNS
    casts_sql = ", ".join(f"{name}::decimal(9, 6) as {name}" for name in decimal_columns)
    weighted_margin_sql = " + ".join(f"{name} * {name}_margin" for name in weight_columns)
    counts = db.execute(
        f"""with inputs as (
            select block, gain, widest_margin, n_none, swap_disagrees, {margins_sql}
            from gate_inputs where status = 'valid'
        ),
        gates as (
            select *, {" + ".join(weight_columns)} as total_weight
            from (select * replace ({casts_sql}, none_limit::integer as none_limit) from candidates)
        )
        select index, block, count(*) as weak_count, sum(gain)::bigint as gain
        from (select *, {weighted_margin_sql} as lead from inputs, gates) as pairs
        where gate_is_weak(pairs, pairs) group by all"""
    ).fetchnumpy()
    db.unregister("candidates")
    routed_counts, correct_count_deltas = np.zeros((2, len(candidates), BLOCK_COUNT), np.int64)
    routed_counts[counts["index"], counts["block"]] = counts["weak_count"]
    correct_count_deltas[counts["index"], counts["block"]] = counts["gain"]
    return routed_counts.sum(axis=1), correct_count_deltas
