"""Correlations between a model's picks in a selection study and the rates of its stories."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from storyprobe_analysis.estimators import correlation
from storyprobe_analysis.estimators.clustered import Estimate
from storyprobe_analysis.estimators.inference import compute_q_values
from storyprobe_analysis.report.wording import Record
from storyprobe_analysis.results import NamedTables, make_note
from storyprobe_analysis.results.source import Source
from storyprobe_analysis.writing.data import WritingData, to_columns

OWN_PREDICTOR = "own"
OTHERS_PREDICTOR = "other models'"
DIFFERENCE_PREDICTOR = "own minus others'"
OUTCOMES = {"free_rate": "unprompted rate", "lift": "lift"}
RATES_QUERY = """from intermediate.int_writer_constraint_rates
where study = $study order by ordinal, writer"""
# These queries are not dbt models, because a warehouse may lack the selection task's marts.
RUNS_QUERY = """from runs where study = $study and status = 'valid' and variant = 'default'
    and not is_person and not has_decoder_bias"""
PICKS_QUERY = f"""select model, constraint_id, count(*) as picks
from selections join ({RUNS_QUERY}) using (run_id) group by all"""
SOURCES_QUERY = f"""select model, count(*) as n_runs,
    string_agg(distinct condition, ', ' order by condition) as conditions,
    bool_or(is_constrained) is true as is_constrained
from ({RUNS_QUERY}) group by model order by model"""


def compute_preference_tables(source: WritingData) -> NamedTables:
    rates = source.query(RATES_QUERY)
    if reason := _get_study_skip_reason(source):
        yield "constraint_rates", rates.assign(pick_ratio=np.nan)
        yield make_note("preference_links", reason)
        return
    selection = Source(source.db, source.definition["preferences"])
    ratios = _compute_pick_ratios(source, selection)
    long_ratios = ratios.melt(var_name="writer", value_name="pick_ratio", ignore_index=False)
    long_ratios = long_ratios.reset_index().astype({"writer": "str"})
    yield "constraint_rates", rates.merge(long_ratios, how="left")
    yield "preference_sources", selection.query(SOURCES_QUERY)
    for writer in rates["writer"].unique():
        if reason := _get_writer_skip_reason(source, selection, writer, ratios):
            yield make_note("preference_links", reason)
            rates = rates[rates["writer"] != writer]
    rows = [row for column in OUTCOMES for row in _correlate_picks(source, rates, ratios, column)]
    if rows:
        frame = pd.DataFrame(rows)
        test_families = frame.groupby([frame["writer"].isna(), "predictor"])["p_value"]
        yield "preference_links", frame.assign(q_value=test_families.transform(compute_q_values))
    elif len(rates):
        yield make_note("preference_links", "Picks or rates never vary within a category.")


def _get_study_skip_reason(source: WritingData) -> str | None:
    name = source.definition["preferences"]
    if not name:
        return "The study file names no selection study under `preferences`."
    query = "select is_synthetic, library_id from studies where study = ? and task = 'selection'"
    if not (row := source.db.execute(query, [name]).fetchone()):
        return f"This warehouse has no selection study named {name}. Run it, then report again."
    is_synthetic, library_id = row
    if is_synthetic != source.is_synthetic:
        kinds = ("simulated", "real") if is_synthetic else ("real", "simulated")
        return f"The picks of {name} are {kinds[0]} and these stories are {kinds[1]}."
    if not source.judges:
        return "No story has been checked."
    if library_id not in set(source.constraints["library_id"]):
        return f"The selection study {name} used another library of constraints."
    return None


def _get_writer_skip_reason(
    source: Source, selection: Source, writer: str, ratios: pd.DataFrame
) -> str | None:
    if writer not in ratios:
        return f"No model named {writer} has a valid run without decoder bias in {selection.name}."
    model_ids = [
        model.get("model")
        for model in [*source.definition["models"], *selection.definition["models"]]
        if model["name"] == writer
    ]
    if all(model_ids) and len(set(model_ids)) > 1:
        conflict_text = f"{model_ids[0]} here, but for {model_ids[1]} in {selection.name}"
        return f"The name {writer} stands for {conflict_text}."
    return None


def _compute_pick_ratios(source: WritingData, selection: Source) -> pd.DataFrame:
    """Pick count / category mean, by constraint and model. Each run lists whole categories."""
    library = source.constraints.set_index("constraint_id")
    rows = selection.query(PICKS_QUERY)
    counts = rows.pivot(index="constraint_id", columns="model", values="picks")
    counts = counts.reindex(library.index).fillna(0)
    return counts / counts.groupby([library["element"], library["category"]]).transform("mean")


def _correlate_picks(
    source: WritingData, rates: pd.DataFrame, ratios: pd.DataFrame, column: str
) -> Iterator[Record]:
    categories = np.asarray(source.constraints.groupby(["element", "category"]).ngroup(), np.int64)
    # A category without picks has NaN ratios. Filling them with 1 gives tied ranks.
    predictors = ratios.fillna(1).to_numpy(float).T
    correlations_by_predictor = defaultdict(list)
    for writer, writer_rates in rates.groupby("writer"):
        outcome = writer_rates.set_index("constraint_id")[column].reindex(ratios.index)
        correlations = correlation.correlate_ranks(categories, predictors, outcome.to_numpy(float))
        model_correlations = {name: r for name, r in zip(ratios, correlations, strict=True) if r}
        if writer not in model_correlations:
            continue
        own_correlation = model_correlations.pop(writer)
        associations = {OWN_PREDICTOR: own_correlation}
        if model_correlations:
            baseline_mean = correlation.average_correlations(list(model_correlations.values()))
            associations[OTHERS_PREDICTOR] = baseline_mean
            difference = correlation.subtract_correlations(own_correlation, baseline_mean)
            associations[DIFFERENCE_PREDICTOR] = difference
        for predictor, association in associations.items():
            correlations_by_predictor[predictor].append(association)
            row = _test_association(association, predictor, column)
            yield row | {"writer": writer, "n": outcome.count()}
    constraint_count = rates.dropna(subset=column)["constraint_id"].nunique()
    for predictor, writer_correlations in correlations_by_predictor.items():
        if len(writer_correlations) > 1:
            mean_correlation = correlation.average_correlations(writer_correlations)
            row = _test_association(mean_correlation, predictor, column)
            yield row | {"writer": None, "n": constraint_count}


def _test_association(association: correlation.Correlation, predictor: str, column: str) -> Record:
    estimate, p_value = correlation.run_t_test(association)
    max_abs = 2 if predictor == DIFFERENCE_PREDICTOR else 1
    row = {"outcome": OUTCOMES[column], "predictor": predictor, "p_value": p_value}
    return row | to_columns("correlation", Estimate(*np.clip(estimate, -max_abs, max_abs)), "ci")
