"""Validation of a study's marts with Great Expectations.

A failed invariant means that the marts are incorrect. A warning (stored with kind "doubt") means
that the marts are correct, but that the results need review.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

import pandas as pd
from duckdb import DuckDBPyConnection

from storyprobe_analysis.results import Frames
from storyprobe_analysis.text import to_printable
from storyprobe_analysis.validation import expectations as shared

if TYPE_CHECKING:
    from great_expectations.core.batch_definition import BatchDefinition
    from great_expectations.expectations import Expectation

    from storyprobe_analysis.task import TaskAnalysis

MAX_LISTED_IDS = 5
REASK_ADVICE = "inspect the `responses` table; retry with `storyprobe collect STUDY --reask 1`"
IMPORT_ADVICE = "inspect the `responses` table, correct the file and import under a new study name"
STATUS_ADVICE = {
    "pending": "send the pending requests with `storyprobe collect STUDY`",
    "failed": "see `failure` and `finish_reason` in `attempts`, then collect with `--reask 1`",
    "wrong_model": "the provider served a different model; set `model` to `responses.served_model`",
    "prompt_cut": "increase the server's context size, then collect with `--reask 1`",
    "truncated": "increase `max_output_tokens` and collect under a new model name",
    "unparseable": f"try `structured = true` under a new model name, or {REASK_ADVICE}",
}


class ValidatorError(Exception):
    """Validation could not run. This does not imply that the data is invalid."""


@cache
def preload_validator() -> BatchDefinition:
    """Import and configure Great Expectations. The import is slow, so callers start it early."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("marts").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("all")


def count_statuses(db: DuckDBPyConnection, study: str) -> pd.DataFrame:
    """One row per model: planned, valid, and a column for each other status that occurs."""
    rows = db.execute("select model, status from calls where study = ?", [study]).df()
    counts = pd.crosstab(rows["model"], rows["status"]).rename_axis(columns=None)
    counts = counts.reindex(columns=["valid", *counts.columns.difference(["valid"])], fill_value=0)
    counts.insert(0, "planned", counts.sum(axis=1))
    return counts.reset_index()


def validate_study(
    db: DuckDBPyConnection,
    study: str,
    analysis: TaskAnalysis,
    get_frames: Callable[[], Frames | None] = lambda: None,
) -> pd.DataFrame:
    """The rows of results.validation. `get_frames` is called only if every invariant holds."""
    try:
        preload_validator()
        check_results = []
        for query, suite in shared.add_shared_suites(analysis.build_suites()).items():
            check_results += list(_run_suite(db.execute(query, [study]).df(), suite))
    except Exception as error:
        raise ValidatorError(f"{type(error).__name__}: {error}") from error
    rows = []
    for claim, row_count, row_ids in check_results:
        if claim in (shared.VALID_SHARE_CLAIM, shared.SINGLE_VERSION_CLAIM):
            detail = "\n".join(_describe_models(db, study, row_ids, claim, analysis.status_advice))
            rows.append(("doubt", claim, row_count, len(row_ids), detail))
        else:
            detail = f"Invariant failed: {claim}. Failing rows: {_format_ids(row_ids)}."
            rows.append(("invariant", claim, row_count, len(row_ids), detail if row_ids else ""))
    if not any(kind == "invariant" and detail for kind, *_, detail in rows):
        rows += [("doubt", *outcome) for outcome in analysis.check_results(db, study, get_frames())]
    table = pd.DataFrame(rows, columns=["kind", *shared.Outcome._fields])
    return table.assign(holds=table["n_failed"] == 0)


def _run_suite(
    frame: pd.DataFrame, suite: list[Expectation]
) -> Iterator[tuple[str, int, list[str]]]:
    """Yield each expectation's description, the row count and the ids of the failing rows."""
    import great_expectations as gx

    batch = preload_validator().get_batch({"dataframe": frame})
    failed_claims = set()
    if not frame.empty:
        run = batch.validate(gx.ExpectationSuite("marts", suite), result_format="BOOLEAN_ONLY")
        failed_claims = {r.expectation_config.description for r in run.results if not r.success}
    for expectation in suite:
        claim = expectation.description
        row_indices = []
        # Listing the rows is slower than the check, so it runs only for failed expectations.
        if claim in failed_claims:
            result = batch.validate(expectation, result_format="COMPLETE")
            row_indices = result.result.get("unexpected_index_list")
            # A failure without rows is an error inside Great Expectations.
            if not row_indices:
                raise RuntimeError(f"expectation {claim!r} raised {result.exception_info}")
        yield claim, len(frame), sorted(map(str, frame.iloc[row_indices, 0]))


def _describe_models(
    db: DuckDBPyConnection, study: str, models: list[str], claim: str, advice: Mapping[str, str]
) -> Iterator[str]:
    for model in models:
        calls = db.execute(f"from ({shared.CALLS_QUERY}) where model = ?", [study, model]).df()
        prefix = f"Model {to_printable(model)}:"
        is_valid = calls["status"] == "valid"
        if claim == shared.SINGLE_VERSION_CLAIM:
            yield f"{prefix} valid responses have more than one `served_model`."
            for served_model, request_ids in calls[is_valid].groupby("served_model")["request_id"]:
                yield f"  {to_printable(served_model)}: {_format_ids(sorted(request_ids))}"
            yield "    Next: set `model` to a single snapshot and collect under a new model name."
            continue
        threshold = f"`min_valid_share` ({calls['threshold'].min():.0%})"
        yield f"{prefix} {is_valid.mean():.1%} of responses are valid, below {threshold}."
        for status, request_ids in calls[~is_valid].groupby("status")["request_id"]:
            shared_advice = STATUS_ADVICE.get(str(status), REASK_ADVICE)
            default_advice = IMPORT_ADVICE if calls["is_imported"].any() else shared_advice
            next_step = advice.get(str(status), default_advice)
            yield f"  {status}: {_format_ids(sorted(request_ids))}\n    Next: {next_step}."


def _format_ids(ids: Sequence[str]) -> str:
    suffix = f" and {len(ids) - MAX_LISTED_IDS:,} more" if len(ids) > MAX_LISTED_IDS else ""
    return to_printable(", ".join(ids[:MAX_LISTED_IDS])) + suffix
