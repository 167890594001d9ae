"""The zip archive for SemEval-2026 Task 4: one line or vector for each row of the input."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from storyprobe_analysis.errors import AnalysisError
from storyprobe_analysis.results.source import Source
from storyprobe_analysis.text import to_printable

ALLOWED_DIMENSIONS = range(10, 8_193)
GATING_METHODS = {"verbose_scoring", "answer_review", "weak_gating"}
MAX_LISTED_ROWS = 50
SYSTEMS_QUERY = "select distinct model, method from judgments where study = ? order by all"
VERDICTS_QUERY = "from judgments where study = $study and model = $model and method = $method"
EMBEDDERS_QUERY = "select distinct model from story_vectors where study = $study"
VECTORS_QUERY = "from story_vectors where study = $study and model = $model order by story_row"


def write_submission(
    db: DuckDBPyConnection, study: str, output_path: Path, *, model: str | None, method: str | None
) -> str:
    """Write Track A for one system, and Track B if the study embeds stories. Return a summary."""
    source = Source(db, study)
    model, method = _select_system(source, model, method)
    verdicts = source.query(VERDICTS_QUERY, model=model, method=method).sort_values("triple_row")
    _require_completion(verdicts["status"], unit_name="triples")
    if source.definition.get("limit") == len(verdicts):
        raise AnalysisError(f"A submission requires all rows. Remove `limit = {len(verdicts)}`.")
    # The archive comment is lost on extraction, so each line also has `is_synthetic`.
    synthetic_flag = {"is_synthetic": True} if verdicts["is_synthetic"].iloc[0] else {}
    rows = [{"text_a_is_closer": closer != "B"} | synthetic_flag for closer in verdicts["closer"]]
    file_contents = {"track_a.jsonl": "".join(json.dumps(row) + "\n" for row in rows).encode()}
    messages = [
        f"track_a.jsonl has {len(rows):,} rows from {model}, {method}."
        + _describe_rows("have no verdict and hold `true`", verdicts["closer"].isna())
        + _describe_rows("keep a first verdict", verdicts["status"] == "review_failed")
    ]
    embedders = source.query(EMBEDDERS_QUERY)["model"].tolist()
    embedder = embedders[0] if len(embedders) == 1 else model
    if embedder in embedders:
        file_contents["track_b.npy"], message = _build_track_b(source, embedder)
        messages.append(message)
    with zipfile.ZipFile(output_path, "w") as archive:
        if synthetic_flag:
            messages.append("The verdicts are SIMULATED: no model wrote them.")
            archive.comment = messages[-1].encode()
        for name, content in file_contents.items():
            # ZipInfo's default date is constant, which makes the archive reproducible.
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return "\n".join(map(to_printable, messages))


def _select_system(source: Source, model: str | None, method: str | None) -> tuple[str, str]:
    systems: list[tuple[str, str]] = source.db.execute(SYSTEMS_QUERY, [source.name]).fetchall()
    if not systems:
        raise AnalysisError(f"Study {source.name!r} has no judgments to submit.")
    matches = [pair for pair in systems if model in (None, pair[0]) and method in (None, pair[1])]
    # For one model's gating methods, default to weak_gating, the last step.
    if len({name for name, _ in matches}) == 1 and {name for _, name in matches} <= GATING_METHODS:
        matches = [pair for pair in matches if pair[1] == "weak_gating"] or matches
    if len(matches) != 1:
        template = "  --model {} --method {}"
        choices = [to_printable(template.format(*system)) for system in matches or systems]
        message = f"--model and --method must match one system, not {len(matches)}. Choose from:"
        raise AnalysisError("\n".join([message, *choices]))
    return matches[0]


def _build_track_b(source: Source, model: str) -> tuple[bytes, str]:
    """Return the content of track_b.npy and a summary message."""
    stories = source.query(VECTORS_QUERY, model=model)
    _require_completion(stories["status"], unit_name="stories")
    has_vector = stories["vector"].map(len, na_action="ignore").fillna(0) > 0
    valid_rows = stories[has_vector]
    dimension_counts = set(valid_rows["vector"].map(len))
    weight_ids = set(valid_rows["weights"].fillna(""))
    if len(dimension_counts) > 1 or len(weight_ids) > 1:
        details = f"weights {sorted(weight_ids)} or dimensions {sorted(dimension_counts)}"
        raise AnalysisError(f"Vectors of {model!r} have different {details}. Use a new model name.")
    [dimension_count] = dimension_counts
    if dimension_count not in ALLOWED_DIMENSIONS:
        message = f"Track B requires 10 to 8,192 dimensions, but {model!r} has {dimension_count:,}."
        raise AnalysisError(message)
    # A missing vector becomes a constant unit vector, because a zero vector has no cosine.
    matrix = np.full((len(stories), dimension_count), dimension_count**-0.5, dtype=np.float32)
    matrix[has_vector] = valid_rows["vector"].tolist()
    buffer = io.BytesIO()
    np.save(buffer, matrix)
    suffix = _describe_rows("have no vector and hold a constant one", ~has_vector)
    return buffer.getvalue(), f"track_b.npy has {len(stories):,} vectors from {model}.{suffix}"


def _require_completion(statuses: pd.Series[str], unit_name: str) -> None:
    if pending_count := statuses.str.endswith("pending").sum():
        progress = f"{pending_count:,} of {len(statuses):,} {unit_name}"
        raise AnalysisError(f"{progress} are pending. Finish the study with `storyprobe run`.")
    if not statuses.isin(["valid", "review_failed"]).any():
        raise AnalysisError(f"None of the {len(statuses):,} {unit_name} has a valid response.")


def _describe_rows(verb_phrase: str, mask: pd.Series[bool]) -> str:
    row_numbers = [str(index + 1) for index in np.flatnonzero(mask)]
    text = ", ".join(row_numbers[:MAX_LISTED_ROWS])
    if len(row_numbers) > MAX_LISTED_ROWS:
        text += f" and {len(row_numbers) - MAX_LISTED_ROWS:,} more"
    return f" Rows that {verb_phrase}: {text}." if row_numbers else ""
