"""Sentences that describe a study's design, derived from the runs and not from defaults."""

from collections.abc import Iterator
from functools import lru_cache

import pandas as pd

from storyprobe_analysis.report.wording import format_count, format_list, format_outcomes
from storyprobe_analysis.results import Results
from storyprobe_analysis.selection.data import read_view

# The ratio of the largest cell's valid runs to another cell's, above which the report warns.
MAX_IMBALANCE_RATIO = 5


@lru_cache(maxsize=1)
def _read_summaries(results: Results) -> pd.DataFrame:
    rows = read_view(results, "int_run_summaries")
    model_order = {name: index for index, name in enumerate(results.model_labels)}
    rows = rows.sort_values("model", key=lambda names: names.map(model_order), kind="stable")
    return rows.assign(model=rows["model"].map(results.get_label))


def _filter_summaries(results: Results, predicate: str) -> pd.DataFrame:
    return _read_summaries(results).query(f"variant == 'default' and {predicate}")


def list_models(results: Results, count_column: str) -> list[str]:
    """The labels of the models with a positive `count_column` in int_run_summaries."""
    return list(_filter_summaries(results, f"{count_column} > 0")["model"].unique())


def _describe_scope(results: Results) -> Iterator[str]:
    if human_groups := list_models(results, "is_separate_human"):
        names = format_list(human_groups)
        yield f"The answers of {names} stand beside the models', and enter no average."
    if variants := sorted(set(_read_summaries(results)["variant"]) - {"default"}):
        yield (
            f"Variants ({format_list(variants)}) are never pooled: every result but their own"
            " comparison rests on the default alone."
        )


def describe_input_data(results: Results) -> Iterator[str]:
    cells = _filter_summaries(results, "is_baseline and not is_separate_human and n_valid > 0")
    if len(cells):
        models = format_count(cells["model"].nunique(), "model")
        subjects = "people" if cells["is_person"].all() else models
        yield (
            f"This rests on {format_count(cells['n_valid'].sum(), 'valid run')} of {subjects} under"
            f" {format_count(cells['instruction'].nunique(), 'instruction')}. Each run offered"
            f" {cells['n_offered'].max():,} constraints (one-sentence demands on a story) and asked"
            f" for the {cells['budget'].max()} most useful for writing one."
        )
    yield from _describe_scope(results)
    yield 'The design follows Style over Story (Jung and others, 2026), "the paper" below.'


def describe_protocol(numbered_models: list[str], constrained_models: list[str]) -> Iterator[str]:
    if numbered_models:
        yield (
            f"The picks of {format_list(numbered_models)} were list numbers, with no reasons. The"
            " paper had models quote each constraint and give a reason, so this is not its"
            " protocol."
        )
    if constrained_models:
        yield (
            f"The picks of {format_list(constrained_models)} were constrained: decoding allowed"
            " only the offered numbers."
        )


def _describe_answer_formats(results: Results) -> Iterator[str]:
    if biased_models := list_models(results, "n_decoder_biased"):
        yield (
            f"The runs of {format_list(biased_models)} support no finding about preferences, and"
            " are left out. Their decoding was restricted to the constraints' texts, under which"
            " even a model that ignores its prompt avoids constraints that share their first words."
            " Collect again under a new model name: picks are then decoded as numbers."
        )
    numbered_models = list_models(results, "n_numbered")
    yield from describe_protocol(numbered_models, list_models(results, "n_constrained"))


def list_warnings(results: Results) -> Iterator[str]:
    yield from _describe_answer_formats(results)
    cells = _filter_summaries(results, "is_baseline and not is_separate_human")
    max_valid_count = cells["n_valid"].max()
    small_cells = cells[MAX_IMBALANCE_RATIO * cells["n_valid"] < max_valid_count].to_dict("records")
    if names := ["{model} with {instruction} ({n_valid})".format_map(row) for row in small_cells]:
        yield (
            f"Some cells have far fewer valid baseline runs than {max_valid_count}, the most:"
            f" {format_list(names)}. The averaged ratios give each model equal weight, and omit one"
            " with none."
        )


def describe_methods(results: Results) -> Iterator[str]:
    runs = _filter_summaries(results, "n_runs > 0")
    published_rates = results["rate_summaries"].drop_nulls("published")
    library = "the library of Style over Story" if published_rates else "the study's library"
    yield (
        f"Models chose among the constraints of {library} (version"
        f" {format_list(runs['library_id'].unique())}), under the instructions"
        f" {format_list(runs['instruction'].unique())} and the conditions"
        f" {format_list(sorted(runs['condition'].unique()))}."
    )
    if results["model_usage"].filter_rows(is_imported=False):
        yield "Each list that storyprobe showed was in a fresh random order."
    exclusions = results["exclusions"].filter_rows(cause="unknown_order").frame
    if run_count := exclusions["n_runs"].sum():
        yield f"The order of the list is unknown for {format_count(run_count, 'imported run')}."
    yield from _describe_answer_formats(results)
    yield f"Runs: {format_outcomes(*map(int, runs[['n_runs', 'n_valid', 'n_pending']].sum()))}."
    yield from _describe_scope(results)
    if retried_count := runs["n_retried"].sum():
        yield f"Asked more than once: {format_count(retried_count, 'run')}."
    if not results["composition_fits"]:
        return
    settings = results.definition["analysis"]
    baseline_cells = _filter_summaries(results, "is_baseline and not is_separate_human")
    correlations = results["composition_fits"].frame["working_correlation"].unique()
    test_name = "an exact" if settings["constraint_test"] == "exact" else "a Monte Carlo"
    fdr_scope = "over the study" if settings["q_rule"] == "study" else "within each stratum"
    yield (
        "Rate ratios come from Poisson GEEs on"
        f" {format_count(baseline_cells['n_valid'].sum(), 'valid run')} of condition 2-2 (K ="
        f" {baseline_cells['budget'].max()}), clustered by run, with offsets for K and supply and"
        f" {format_list(correlations)} working correlation; log rates were averaged with equal"
        " weight over models and instructions. Constraints were tested within model, instruction"
        f" and category by {test_name} permutation test, with Benjamini-Hochberg control"
        f" {fdr_scope} at q ≤ {settings['constraint_q']}."
    )
    yield (
        "Ratios for elements in general come from a Poisson regression of the constraints' pick"
        " rates with HC3 errors, also clustered by run, with and without adjustment for"
        f" {format_list(['log word count', *settings.get('covariates', [])])}."
    )
