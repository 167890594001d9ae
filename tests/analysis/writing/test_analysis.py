"""Analysis of a simulated study with known effects, and of edge cases made by editing its marts."""

import csv
import json
import re
import shutil
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from storyprobe_analysis.report.layout import build_report
from storyprobe_analysis.report.writer import write_page
from storyprobe_analysis.validation import validate_study
from storyprobe_analysis.writing import story_cards
from storyprobe_analysis.writing.task import ANALYSIS
from storyprobe_collectors.storage import warehouse
from tests.analysis.report.studies import compute_results, get_report_text
from tests.workspace import Workspace

pytestmark = pytest.mark.xdist_group("writing_analysis")

WRITER_MODELS_TOML = '[[models]]\nname = "a"\nlabel = "Ann"\n[[models]]\nname = "b"\n'
# Saved as tastes.toml. The study name seeds the simulation, so the data depends on the name.
SELECTION_STUDY_TOML = f"""conditions = ["2-2"]
instructions = ["basic"]
replications = 60
[simulation]
model_spread = 1.0
reason_words = 1
{WRITER_MODELS_TOML}"""
WRITING_STUDY_TOML = f"""task = "writing"
replications = 48
words = 60
opening_words = 30
premises = "p.csv"
checks_per_call = 40
preferences = "tastes.toml"
[simulation]
obedience = {{ a = 0.7, b = 0.3 }}
sameness = {{ a = 0.7, b = 0.1 }}
link = 1
miss_rate = 0.3
misquote_share = 0.05
{WRITER_MODELS_TOML}[[models]]
name = "j"
role = "judge"
[[models]]
name = "k"
role = "judge"
[[models]]
name = "e"
role = "embedder"
"""
MARTS = ["stories", "checks", "check_labels", "story_embeddings"]


@pytest.fixture(scope="module")
def labeled_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("writing"))
    workspace.write("p.csv", "premise\nA flood.\nA feast.\nA duel.")
    workspace.write("tastes.toml", SELECTION_STUDY_TOML)
    workspace.run("run", workspace.write("s.toml", WRITING_STUDY_TOML))
    workspace.run("export", "s", "--format", "labels", "--stories", "20", "--checks", "12")
    constraint_ids = dict(workspace.sql("select text, constraint_id from constraints"))
    with (workspace.directory / "exports/s-labels.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    label_lines = ["check,holds"]
    for row in rows:
        is_satisfied = f"shows {constraint_ids[row['constraint']]}." in row["story"]
        label_lines.append(f"{row['check']},{'yes' if is_satisfied else 'no'}")
    workspace.run("import", workspace.write("l.csv", "\n".join(label_lines)))
    workspace.run("stats", "s")
    return workspace


@pytest.fixture
def db(labeled_workspace, tmp_path):
    with warehouse.connect(shutil.copy(labeled_workspace.path, tmp_path / "copy.duckdb")) as db:
        yield db


def update_definition(db, study="s", **changes):
    query = "select definition from studies where study = ?"
    [(definition,)] = db.execute(query, [study]).fetchall()
    updated_definition = json.dumps(json.loads(definition) | changes)
    db.execute("update studies set definition = ? where study = ?", [updated_definition, study])


def render_report_text(db, output_directory=None):
    """Assert that all values and referenced tables exist. Write HTML to any `output_directory`."""
    results = compute_results(db, "s")
    report = build_report(results)
    if output_directory:
        write_page(results, output_directory / "page.html")
    text = get_report_text(results)
    assert not re.search(r"\b(nan|None|inf)\b", text), text
    referenced_tables = {
        finding.table_name for finding in [*report.main_findings, *report.findings]
    }
    assert referenced_tables <= {table.name for table in report.tables} | {""}
    return text


def test_corrected_lift_covers_true_lift_despite_biased_judge(labeled_workspace):
    lifts = labeled_workspace.frame("from results.adherence_bases where element is null")
    lifts = lifts.set_index(["writer", "basis"])
    for writer, true_lift in {"a": 0.7, "b": 0.3}.items():
        corrected_row = lifts.loc[writer, "corrected"]
        labels_only_row = lifts.loc[writer, "labels only"]
        assert (
            corrected_row.is_headline and corrected_row.ci_low < true_lift < corrected_row.ci_high
        )
        assert (
            corrected_row.ci_high - corrected_row.ci_low
            < labels_only_row.ci_high - labels_only_row.ci_low
        )
    assert lifts.loc["a", "judge only"].ci_high < 0.6
    select_clause = "select count(*), count(distinct (writer, element)), min(basis), max(basis)"
    assert labeled_workspace.sql(f"{select_clause} from results.adherence") == [
        (8, 8, *["corrected"] * 2)
    ]
    # 20 labeled stories yield about 12 labels per category, below MIN_CATEGORY_LABELS.
    category_query = (
        "select distinct basis from results.expression_rates where category is not null"
    )
    assert labeled_workspace.sql(category_query) == [("judge only",)]


@pytest.mark.parametrize(
    ("basis", "verdict_sql"),
    [
        ("judge only", "holds"),
        ("unsupported as yes", "said_yes"),
        ("k alone", "if(judge = 'k', holds, null)"),
    ],
)
def test_rates_match_reference_sql(labeled_workspace, basis, verdict_sql):
    mean_verdicts_sql = f"""(select story_id, constraint_id, writer, condition, element, category,
        is_assigned, avg({verdict_sql}::int) as y from checks group by all)"""
    for stored_query, reference_query in {
        "category, rate from results.expression_bases where category is not null": (
            f"category, avg(y) from {mean_verdicts_sql} where condition = 'free'"
        ),
        "element, lift from results.adherence_bases where element is not null": (
            "element, avg(y) filter (is_assigned) - avg(y) filter (not is_assigned)"
            f" from {mean_verdicts_sql} where condition = 'assigned'"
        ),
    }.items():
        actual = labeled_workspace.sql(f"select writer, {stored_query} and basis = '{basis}'")
        expected = labeled_workspace.sql(f"select writer, {reference_query} group by all")
        assert {row[:2]: row[2] for row in actual} == pytest.approx(
            {row[:2]: row[2] for row in expected}
        )


def test_lift_is_zero_without_adherence_when_element_sizes_differ(db):
    db.execute(
        """update constraints set element = if(ordinal <= 50, 'Event', 'Style');
        update checks set element = if(element = 'Event', 'Event', 'Style');
        delete from checks where is_assigned and constraint_id similar to '(character|setting).*';
        delete from check_labels; update checks set holds = element = 'Event'"""
    )
    lifts = (
        compute_results(db, "s").frames["adherence_bases"].query("is_headline and element.isna()")
    )
    assert len(lifts) == 2 and lifts["lift"].abs().max() < 0.05


def test_labels_become_unrepresentative_after_stories_are_added(labeled_workspace, workspace):
    shutil.copytree(labeled_workspace.directory, workspace.directory, dirs_exist_ok=True)
    workspace.run("collect", workspace.write("s.toml", WRITING_STUDY_TOML.replace("= 48", "= 60")))
    workspace.run("build")
    actual = workspace.sql("select is_representative, count(*) from check_labels group by all")
    assert actual == [(False, 960)]


def test_simulated_correlation_is_attributed_to_same_model_preferences(labeled_workspace):
    rows = labeled_workspace.frame(
        "from results.preference_links where outcome = 'unprompted rate'"
    )
    assert len(rows) == 9 and (rows.query("""predictor != "other models'" """).ci_low > 0).all()
    [(ci_low, ci_high)] = labeled_workspace.sql(
        "select ci_low, ci_high from results.preference_links"
        " where outcome = 'lift' and predictor = 'own' and writer is null"
    )
    assert ci_low < 0 < ci_high


def test_homogeneity_uses_matched_stories_across_premises(db):
    db.execute("delete from story_embeddings where writer = 'b' and premise = 'A duel.'")
    frames = compute_results(db, "s").frames
    rows = frames["homogeneity"].query("condition == 'free'").set_index("writer")
    assert rows.loc["a", "ci_low"] > rows.loc["b", "ci_high"]
    assert (frames["writer_pairs"]["gap_low"] > 0).all() and set(rows["n_premises"]) == {2}
    embeddings = db.execute(
        """select writer, premise, vector from story_embeddings where condition = 'free'
        and status = 'valid' order by md5(story_id)"""
    ).df()
    min_story_counts = pd.crosstab(embeddings.writer, embeddings.premise).min()
    matched_stories = embeddings.query("writer == 'a'")
    matched_stories = matched_stories[
        matched_stories.groupby("premise").cumcount()
        < matched_stories.premise.map(min_story_counts)
    ]
    story_pairs = combinations(matched_stories.itertuples(), 2)
    cosines = [a.vector @ b.vector for a, b in story_pairs if a.premise != b.premise]
    assert list(rows["n_stories"]) == [len(matched_stories)] * 2
    assert rows.loc["a", "cosine"] == pytest.approx(np.mean(cosines), abs=1e-6)


def test_recurring_words_separate_names_and_exclude_premise_words(db):
    text = "Suddenly Dr. Voss met Élara and Noah by the flood. Nobody saw the Lantern, a lantern."
    db.execute(
        "update stories set text = $1, opening = $1, premise = $2 where writer = 'a'",
        [text, "Noah and a flood"],
    )
    word_rows = (
        compute_results(db, "s").frames["recurring_words"].query("writer == 'a' and share == 1")
    )
    assert word_rows.groupby("kind")["word"].agg(set).to_dict() == {
        "name": {"Voss", "Élara"},
        "word": {"suddenly", "nobody", "lantern"},
    }


def test_story_cards_highlight_evidence_and_report_sampling(db, monkeypatch):
    results = compute_results(db, "s")
    all_cards = story_cards.build_story_cards(results)
    evidence_query = "select story_id, list(evidence) from checks where holds group by all"
    evidence_by_story = dict(db.execute(evidence_query).fetchall())
    assert "drawn at random" not in all_cards.caption and len(evidence_by_story) > 150
    for card in all_cards.cards:
        [story_quote] = [quote for quote in card.quotes if quote.label == "Story"]
        highlighted_texts = {
            story_quote.text[start:end].lower() for start, end in story_quote.highlights
        }
        quotations = evidence_by_story.pop(card.facts.split(" · ")[-1], [])
        assert highlighted_texts == {quotation.lower().strip(".") for quotation in quotations}
    assert not evidence_by_story
    monkeypatch.setattr(story_cards, "MAX_SAMPLE_BYTES", 50_000)
    sampled_cards = story_cards.build_story_cards(results)
    assert (
        f"These are {len(sampled_cards.cards)} of {len(all_cards.cards)}" in sampled_cards.caption
    )
    assert (
        len({(*card.tags["Writer"], *card.tags["Condition"]) for card in sampled_cards.cards}) == 4
    )


def build_delete_statements(condition):
    return "; ".join(f"delete from {mart} where {condition}" for mart in MARTS)


DELETE_LABELS_SQL = "delete from check_labels"
# Each case: SQL that edits the marts, then the required and forbidden phrases, separated by |.
EDGE_CASES = {
    "complete study": (
        "select 1",
        "Labels on 80 of the stories|go with what free|Ann met",
        "unchecked",
    ),
    "no labels": (DELETE_LABELS_SQL, "rest on an unchecked judge", "PPI|Labels on"),
    "labels for one writer": (
        f"{DELETE_LABELS_SQL} where writer = 'b'",
        "Too few labels correct the rates of b's free stories and b's assigned",
        "Ann's assigned",
    ),
    "unrepresentative labels": (
        "update check_labels set is_representative = false",
        "outgrown 960 labels|unchecked judge|agreed with person's labels",
        "PPI|Labels on",
    ),
    "no checks": (
        f"{DELETE_LABELS_SQL}; update checks set holds = null, said_yes = null, status = 'pending'",
        "No story has been checked, so there are no rates|similarity of a writer",
        "unchecked|lift|Wilson|verdicts",
    ),
    "no stories": (
        "delete from checks; delete from check_labels; delete from story_embeddings;"
        " update stories set status = 'pending', text = null, words = null, opening = null;"
        " create table pending_calls as select * replace ('pending' as status) from calls;"
        " create or replace view calls as from pending_calls",
        "unfinished|0 valid stories|192 not yet answered",
        "lift|cosine",
    ),
    "one writer": (
        build_delete_statements("writer = 'b'") + "; delete from runs where model = 'b'",
        "For Ann, its own preferences|no other model's to compare",
        "lowest|ran from|On average",
    ),
    "one story each": (
        build_delete_statements("story_id not like '%-1'"),
        "no interval can be given|not measured",
        "corrected by",
    ),
    "free only": (build_delete_statements("condition = 'assigned'"), "Unprompted", "lift"),
    "assigned only": (
        build_delete_statements("condition = 'free'"),
        "a lift of",
        "Unprompted|free stories do",
    ),
    "only assigned checks": (
        "delete from checks where not is_assigned; delete from check_labels where not is_assigned",
        "Ann met|no lift",
        "a lift of",
    ),
    "judge without yes verdicts": (
        "update checks set holds = false, said_yes = false, status = 'valid'",
        "agrees poorly|never vary",
        "yes verdict",
    ),
    "judge with position bias": (
        "update checks set said_yes = true where number = 1 and judge = 'j'",
        "j is swayed by order: it said yes to 100% of the constraints listed first",
        "k is swayed",
    ),
    "no adherence": (
        f"{DELETE_LABELS_SQL}; update checks set holds = false where is_assigned and writer = 'b'",
        "no clear sign of obedience for b",
        "obedience for Ann",
    ),
    "self-judging with unsupported evidence": (
        "update checks set holds = false, status = 'unsupported' where judge = 'j' and said_yes;"
        " update checks set is_self_judged = true where judge = 'j' and writer = 'a'",
        "j judged its own model (Ann)|j quoted words that are not in the story",
        "k judged|k quoted",
    ),
    "preferences missing": (
        "delete from studies where study = 'tastes'",
        "no selection study named tastes",
        "rank correlation",
    ),
    "non-synthetic preferences": (
        "update studies set is_synthetic = false where study = 'tastes'",
        "picks of tastes are real and these stories are simulated",
        "rank correlation",
    ),
    "different library": (
        "update studies set library_id = 'x' where study = 'tastes'",
        "another library",
        "rank correlation",
    ),
    "only a variant's preferences": (
        "update runs set variant = 'cold'",
        "No writer is linked|No model named a has a valid run",
        "rank correlation",
    ),
    "human writer": (
        "update story_embeddings set is_person = writer = 'b'",
        "Of 1 other writer, 1 wrote stories clearly more alike than people's (b)",
        "stand apart",
    ),
    "disjoint premises and short stories": (
        "update story_embeddings set premise = null where writer = 'b';"
        " update story_embeddings set status = 'too_short' where story_id like '%-1'",
        "stand apart|group 2|excludes stories under 30 words",
        "(mean cosine) ran from",
    ),
}


@pytest.mark.parametrize("case_name", EDGE_CASES)
def test_report_describes_edge_case(db, tmp_path, case_name):
    statement, required_phrases, forbidden_phrases = EDGE_CASES[case_name]
    db.execute(statement)
    text = render_report_text(db, tmp_path if case_name in ("no checks", "no stories") else None)
    assert all(phrase in text for phrase in required_phrases.split("|")), text
    assert not any(phrase in text for phrase in forbidden_phrases.split("|")), text


def test_report_states_missing_judge_embedder_and_preferences(db, tmp_path):
    db.execute("; ".join(f"delete from {mart}" for mart in MARTS[1:]))
    update_definition(db, preferences=None, models=[{"name": "a", "provider": "simulated"}])
    text = render_report_text(db, tmp_path)
    for phrase in ("has no judge", "no embedding model", "names no selection"):
        assert phrase in text


def test_preference_correlation_is_skipped_when_model_ids_differ(db):
    for study, model_id in {"s": "new", "tastes": "old"}.items():
        update_definition(
            db, study, models=[{"name": "a", "provider": "simulated", "model": model_id}]
        )
    text = render_report_text(db)
    assert "The name a stands for new here, but for old" in text and "For b, its own" in text


def test_corrupted_marts_fail_invariants(db):
    db.execute(
        """update checks set evidence = '' where holds and story_id like '%-1';
        update checks set is_assigned = false where story_id like '%-2';
        update checks set status = 'valid' where status = 'unsupported';
        update check_labels set probability = 0;
        update story_embeddings set vector = [2] where story_id like '%-3'"""
    )
    validation_results = validate_study(db, "s", ANALYSIS)
    assert set(validation_results.query("kind == 'invariant' and not holds")["claim"]) == {
        "A check holds only on a yes with evidence",
        "A check is marked as assigned when it was",
        "Each assigned constraint is checked",
        "A yes that does not hold is unsupported",
        "That chance is above 0 and at most 1",
        "A vector has unit length",
    }
