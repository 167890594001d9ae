"""The report's sentences on a similarity study's results and methods."""

from collections.abc import Iterator

from storyprobe_analysis.report.content import Finding
from storyprobe_analysis.report.wording import Record, format_ci, format_count, format_list
from storyprobe_analysis.results import Results
from storyprobe_analysis.results.table import FORMATTERS
from storyprobe_analysis.similarity.tuning import format_gate_name

TRIPLE_COUNTS_QUERY = """select count(*), count(label), any_value(dataset_id)
from triples join studies using (study) where study = $study"""
GATES_QUERY = "from judge_gates where study = $study order by step"
MAX_LISTED_PAIRS = 5
IMBALANCE_MIN_SHARE = 0.85
IMBALANCE_MIN_VERDICT_COUNT = 20


def format_system(row: Record, suffix: str = "") -> str:
    return f"{row[f'model{suffix}']} ({row[f'method{suffix}']})"


def list_warnings(results: Results) -> Iterator[str]:
    for row in results["judge_accuracy"].to_records():
        pending_text = format_count(row["n_pending"], "triple")
        if row["n_pending"] and row["method"] == "imported":
            yield f"{format_system(row)} has no prediction for {pending_text}."
        elif row["n_pending"] or row["n_review_pending"]:
            pending_text += f" and {format_count(row['n_review_pending'], 'review')}"
            yield f"{format_system(row)} is unfinished, with {pending_text} still to ask."
    systems = results["judge_statuses"].frame.groupby(["model", "method"], sort=False)
    for row in systems[["chose_a", "chose_b"]].sum().reset_index().to_dict("records"):
        verdict_count = row["chose_a"] + row["chose_b"]
        max_count, side = max((row["chose_a"], "A"), (row["chose_b"], "B"))
        is_imbalanced = max_count >= IMBALANCE_MIN_SHARE * verdict_count
        system = format_system(row)
        if is_imbalanced and verdict_count >= IMBALANCE_MIN_VERDICT_COUNT:
            yield (
                f"{system} chose story {side} in {max_count:,} of {verdict_count:,} verdicts, so"
                f" its accuracy may say little more than how often the label is {side}."
            )
    for row in results["position_bias"].to_records():
        if row["p_value"] < 0.01:
            yield (
                f"{format_system(row)} is swayed by order: it chose the story shown first"
                f" {row['first_share']:.0%} of the time ({format_ci(row, '.0%')})."
            )


def list_main_findings(results: Results) -> Iterator[Finding]:
    systems = results["judge_accuracy"].drop_nulls("accuracy").to_records()
    finished_systems = [row for row in systems if row["n_pending"] + row["n_review_pending"] == 0]
    if not systems:
        yield Finding("No labelled triple has been judged, so there is no accuracy.", "verdicts")
    elif not finished_systems:
        yield Finding("No system has finished, so none is ranked.", "accuracy")
    else:
        yield Finding(" ".join(_describe_best_system(finished_systems)), "accuracy")
    if pairs := results["judge_comparisons"]:
        significant_pairs = pairs.frame.query("p_holm < 0.05").sort_values("p_holm", kind="stable")
        clauses = list(map(_describe_pair, significant_pairs.to_dict("records")[:MAX_LISTED_PAIRS]))
        if len(significant_pairs) > MAX_LISTED_PAIRS:
            clauses.append(f"and {len(significant_pairs) - MAX_LISTED_PAIRS} more")
        text = (
            f"Of {format_count(len(pairs), 'pair')} of systems, {len(significant_pairs) or 'none'}"
            " differed beyond chance (exact McNemar with Holm's correction, 5% level)"
        )
        suffix = f": {'; '.join(clauses)}" if clauses else ""
        yield Finding(f"{text}{suffix}.", "judge_comparisons")


def _describe_best_system(systems: list[Record]) -> Iterator[str]:
    row = max(systems, key=lambda system: system["accuracy"])
    yield (
        f"{format_system(row)} got {row['accuracy']:.1%} of {format_count(row['n'], 'triple')}"
        f" right ({format_ci(row, '.1%')}), where chance is 50%."
    )
    if row["ci_low"] <= 0.5 <= row["ci_high"]:
        yield "That is no clear difference from chance."
    if len(systems) > 1:
        yield "No finished system scored higher."
    if row["n_failed"] > 1:
        yield f"Its {row['n_failed']:,} failed answers count as wrong."
    elif row["n_failed"] == 1:
        yield "Its one failed answer counts as wrong."
    if row["n_failed"] and row["n_answered"]:
        yield f"Over the rest, its accuracy is {row['answered_accuracy']:.1%}."


def _describe_pair(row: Record) -> str:
    suffixes = ("_a", "_b") if row["difference"] > 0 else ("_b", "_a")
    better_system, worse_system = (format_system(row, suffix) for suffix in suffixes)
    return f"{better_system} beat {worse_system} by {100 * abs(row['difference']):.1f} points"


def list_findings(results: Results) -> Iterator[Finding]:
    format_points = FORMATTERS["points"]
    for row in results["judge_flips"].frame.query("n_reviewed > 0").to_dict("records"):
        subject = format_system(row)
        if reviewer := results.definition.get("reviewer"):
            subject = f"For {subject}, {results.get_label(reviewer)}"
        yield Finding(
            f"{subject} reviewed {format_count(row['n_reviewed'], 'verdict')}, corrected"
            f" {row['helpful']} and made {row['harmful']} wrong: a change in accuracy of"
            f" {format_points(row['gain'])} points ({format_ci(row, 'points')}).",
            "flips",
        )
    for row in results["gate_tuning"].drop_nulls("cv_gain").to_records():
        caveat = ", which is no clear gain" if row["cv_ci_low"] <= 0 else ""
        yield Finding(
            f"A gate tuned for {format_gate_name(row['model'], row['method'])} changes accuracy by"
            f" {format_points(row['in_sample_gain'])} points on the triples it was tuned on. On new"
            f" ones expect {format_points(row['cv_gain'])}"
            f" ({format_ci(row, 'points', 'cv_ci_low', 'cv_ci_high')}){caveat}.",
            "gate_tuning",
        )


def describe_input_data(results: Results) -> Iterator[str]:
    triple_count, labeled_count, _ = results.query(TRIPLE_COUNTS_QUERY).iloc[0]
    yield (
        f"This rests on {format_count(triple_count, 'triple')} of stories, {labeled_count:,} with a"
        " label. For each, a system says which of two stories is closer to a third. The built-in"
        ' methods follow FactUEP (Sawiński, 2026), "the paper" below.'
    )


def describe_methods(results: Results) -> Iterator[str]:
    definition = results.definition
    methods = results["judge_statuses"].frame["method"].unique()
    triple_count, labeled_count, dataset_id = results.query(TRIPLE_COUNTS_QUERY).iloc[0]
    yield (
        f"The study has {format_count(triple_count, 'story triple')} ({labeled_count:,} labelled;"
        f" data version {dataset_id}), and its methods are {format_list(methods)}."
    )
    if definition.get("limit") == triple_count:
        yield f"Only the first {format_count(triple_count, 'row')} of the data were taken."
    for name, method in definition.get("custom", {}).items():
        aspects = method["aspects"].values()
        suffix = f", and scores {format_list(aspects)}" if aspects else ""
        yield f"The method {name} has the study's own prompt{suffix}."
    if "imported" in methods:
        yield "Imported predictions were paired with the triples by their place in the file."
    if reviewer := definition.get("reviewer"):
        yield f"Reviews were asked of {results.get_label(reviewer)}."
    if definition["vote"]["models"]:
        yield _describe_vote(results)
    if definition["swap"] and results["position_bias"].frame["n"].any():
        yield "First judgments were also asked with the two stories swapped."
    for gate in results.query(GATES_QUERY).to_dict("records"):
        if f"{gate['step']}+weak_gating".removeprefix("verbose_scoring+") in methods:
            yield _describe_gate(gate, definition["swap"])
    if results["judge_accuracy"]:
        yield "Failed judgments count as wrong, and accuracy has Wilson intervals."
    if results["judge_comparisons"]:
        yield "Systems were compared by exact McNemar tests and a paired bootstrap."


def _describe_vote(results: Results) -> str:
    definition = results.definition
    vote = definition["vote"]
    providers = {model["name"]: model["provider"] for model in definition["models"]}
    sample_count = vote["samples"] * (1 + definition["swap"])
    samples_text = format_count(sample_count, f"{vote['method']} ballot")
    clauses = []
    for voter in vote["models"]:
        ballots_text = "1 ballot" if providers.get(voter) == "embedding" else samples_text
        clauses.append(f"{ballots_text} from {results.get_label(voter)}")
    text = f"A vote took {format_list(clauses)}"
    if "reviewed_vote" in definition["methods"]:
        agreement_percent = float(vote["min_agreement"]) * 100
        text += f", and went to review if its winner had under {agreement_percent:g}%"
    return f"{text}."


def _describe_gate(gate: Record, has_swap: bool) -> str:
    weights_text = format_list(map("{} {:g}".format, gate["aspects"], gate["weights"], strict=True))
    criteria = [
        f"its weighted margin (weights: {weights_text}) was under {gate['min_margin']:g}",
        f"no aspect's margin reached {gate['min_aspect_margin']:g}",
    ]
    if gate["none_limit"]:
        criteria.append(f"at least {gate['none_limit']} aspects favoured neither story")
    if gate["use_swap"] and has_swap:
        criteria.append("the two orders disagreed")
    suffix = "" if gate["step"] == "verbose_scoring" else f" of {gate['step']}"
    return f"Under weak gating{suffix}, a verdict went to review if {', or if '.join(criteria)}."
