"""The output of `storyprobe tune-gate`."""

import json
import math
from collections.abc import Iterator

from duckdb import DuckDBPyConnection

from storyprobe_analysis.report.wording import Record
from storyprobe_analysis.results import Frames, apply_labels, store_results
from storyprobe_analysis.results.source import Source
from storyprobe_analysis.similarity import tuning
from storyprobe_analysis.text import format_table, to_printable


def tune_and_describe_gates(db: DuckDBPyConnection, study: str) -> tuple[str | None, list[str]]:
    """Tune and store the gates. Return the output (None if no gate was tuned) and errors."""
    source = Source(db, study)
    frames, skipped_gates = tuning.tune_gates(source)
    store_results(db, study, frames, tuning.PACKAGE)
    errors = [_describe_skipped_gate(study, gate) for gate in skipped_gates]
    if frames["gate_tuning"].empty:
        return None, errors or [f"Study {study} requires labelled triples and answer_review."]
    return "\n\n".join(_describe_gates(source, frames)), errors


def _describe_gates(source: Source, frames: Frames) -> Iterator[str]:
    """The accuracy changes, then each model's threshold grid and its best gate as TOML."""
    tables = [tuning.DECLARATIONS.build_table(name, [frame]) for name, frame in frames.items()]
    gates, grids = (apply_labels(source, table) for table in tables)
    columns = "model method n n_review_failed current_gain in_sample_gain cv_gain"
    yield gates.select_columns(columns).to_text()
    for best_gate in gates.to_records():
        step = best_gate["method"]
        gate_name = to_printable(tuning.format_gate_name(best_gate["model"], step))
        grid = grids.filter_rows(model=best_gate["model"], method=step).frame
        current_marker = grid["is_current"].map({True: "*", False: ""})
        grid = grid.assign(cell=(100 * grid["accuracy"]).map("{:.1f}".format) + current_marker)
        grid = grid.pivot(index="min_margin", columns="min_aspect_margin", values="cell")
        rows = [[f"{margin:g}", *cells] for margin, *cells in grid.itertuples()]
        title = "accuracy (%) by min_margin (rows) and min_aspect_margin (columns); * = current"
        column_labels = ["min_margin", *map("{:g}".format, grid)]
        yield f"{gate_name}: {title}\n{format_table(column_labels, rows)}"
        summary = f"reviews {best_gate['weak_share']:.0%} of triples"
        if best_gate["cv_gain"] <= best_gate["current_gain"]:
            summary += ", but its cross-validated gain does not exceed the current gate's"
        is_custom = step in source.definition.get("custom", ())
        toml_lines = [f"[custom.{step}]" if is_custom else "[gate]"]
        for aspect, weight in json.loads(best_gate["weights"]).items():
            key = f"weights.{aspect}" if is_custom else f"{aspect}_weight"
            toml_lines.append(f"{key} = {weight:g}")
        rule_keys = [key for key in tuning.RULE_COLUMNS if not math.isnan(best_gate[key])]
        toml_lines += [f"{key} = {best_gate[key]:g}" for key in rule_keys]
        yield "\n".join([f"The best gate for {gate_name} in this sample {summary}:", *toml_lines])


def _describe_skipped_gate(study: str, gate: Record) -> str:
    gate_name = tuning.format_gate_name(repr(gate["model"]), gate["step"])
    text = f"Study {study}, model {gate_name}: {gate['skip_reason']}."
    if not gate["n_review_missing"]:
        return text
    cost_text = "an unknown amount, because no call to the model has a price"
    if not math.isnan(gate["call_cost_usd"]):
        basis = "stored reviews" if gate["has_review_cost"] else "scoring calls, which are longer"
        cost_usd = gate["call_cost_usd"] * gate["n_review_missing"]
        decimal_places = 4 if 0 < cost_usd < 0.1 else 2
        cost_text = f"about ${cost_usd:,.{decimal_places}f}, based on {basis}"
    method = f"{gate['step']}+answer_review".removeprefix("verbose_scoring+")
    return f"{text} The reviews would cost {cost_text}. Add {method} to `methods` and rerun."
