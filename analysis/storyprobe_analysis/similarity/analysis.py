"""The results tables of a similarity study, and notes on empty or incomplete tables."""

from duckdb import DuckDBPyConnection

from storyprobe_analysis.results import Frames, NamedTables, make_note
from storyprobe_analysis.results.source import Source
from storyprobe_analysis.similarity.evaluation import compute_evaluation_tables
from storyprobe_analysis.similarity.tuning import format_gate_name, tune_gates

EMPTY_TABLE_NOTES = {
    "judge_comparisons": "Comparisons need two systems with verdicts on labelled triples.",
    "judge_subsets": "Weak and strong subsets need a scoring method or a vote.",
    "judge_flips": "Flips need answer_review, weak_gating or reviewed_vote.",
    "aspect_votes": "Aspect votes need a method that judges each aspect.",
    "gate_tuning": "Tuning the gate needs answer_review on labelled triples.",
}
STEPS_QUERY = "select distinct step from judge_answers where study = $study and model = $model"


def compute_tables(db: DuckDBPyConnection, study: str) -> NamedTables:
    source = Source(db, study)
    tuning_tables, skipped_gates = tune_gates(source)
    tables = compute_evaluation_tables(source) | tuning_tables
    notes = _build_notes(source, tables)
    if skipped_gates:
        notes["gate_tuning"] = " ".join(
            f"Not tuned for {format_gate_name(source.get_label(gate['model']), gate['step'])}:"
            f" {gate['skip_reason']}."
            for gate in skipped_gates
        )
    yield from tables.items()
    yield from (make_note(name, text) for name, text in sorted(notes.items()))


def _build_notes(source: Source, tables: Frames) -> dict[str, str]:
    accuracy_table = tables["judge_accuracy"]
    is_imported = accuracy_table["method"] == "imported"
    notes = {name: text for name, text in EMPTY_TABLE_NOTES.items() if tables[name].empty}
    if accuracy_table.empty:
        notes = {"judge_accuracy": "No triple has a label, so there are verdicts and no accuracy."}
    elif accuracy_table.loc[~is_imported, ["n_pending", "n_review_pending"]].any(axis=None):
        notes["judge_accuracy"] = (
            "The collection is unfinished. Triples not yet asked are left out, and one that awaits"
            " its review keeps its first verdict."
        )
    if accuracy_table.loc[is_imported, "n_pending"].any():
        notes["imported"] = "Triples added since predictions were imported are left out for them."
    reviewer = source.definition.get("reviewer")
    if reviewer and reviewer not in set(tables["judge_statuses"]["model"]):
        steps = source.query(STEPS_QUERY, model=reviewer)["step"]
        if not all(step.endswith("review") for step in steps):
            label = source.get_label(reviewer)
            notes["reviewer"] = f'The verdicts of {label} count only if it has role = "judge".'
    if tables["position_bias"].empty:
        notes["position_bias"] = "Position bias needs a prompted model and swap = true."
    if tables["judge_costs"]["calls_unpriced"].any():
        notes["judge_costs"] = "A method's cost is unknown when any of its calls has no price."
    return notes
