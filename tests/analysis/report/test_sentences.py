"""The accuracy of a report's sentences, for typical and degenerate studies."""

import re
from copy import copy
from functools import cache, partial

import pandas as pd
import pytest

from storyprobe_analysis.report.layout import build_report
from storyprobe_analysis.report.provenance import build_excluded_cards
from storyprobe_analysis.selection import cards as selection_cards
from storyprobe_analysis.selection import compare
from storyprobe_analysis.similarity import triples
from storyprobe_collectors.storage import warehouse
from tests.analysis.report.studies import MARKUP, compute_results, get_report_text, get_table

pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture(scope="module")
def get_results(report_workspace):
    """A function that returns a study's results, cached by name."""
    with warehouse.open_read_only(report_workspace.path) as db:
        yield cache(partial(compute_results, db))


def replace_table(results, name, transform):
    """A copy of `results` with `transform` applied to the frame of table `name`."""
    modified_results = copy(results)
    frame = transform(results.frames[name].copy())
    modified_results.tables = results.tables | {name: results.tables[name].with_frame(frame)}
    modified_results.frames = results.frames | {name: frame}
    modified_results._labelled_tables = {}
    return modified_results


def test_findings_match_stored_results(get_results, report_workspace):
    [(rate_ratio, ci_low)] = report_workspace.sql(
        "select rate_ratio, ci_low from results.element_rates"
        " where study = 'selection' and element = 'Style' and estimand = 'averaged'"
    )
    report_text = get_report_text(get_results("selection"))
    assert (
        f"Style was picked {rate_ratio:.2f} times as often as one about Event (95% CI {ci_low:.2f}"
        in report_text
    )
    assert "_top chooses by position in the list" in report_text
    assert "The paper published 1.67 for Style" in report_text
    assert "arXiv:2510.02025" in build_report(get_results("selection")).references[0]


@pytest.mark.parametrize(
    ("study", "expected_text", "unexpected_text"),
    [
        ("motives", "most picked category was Motive in Character", "Cultural Identity in"),
        ("stopped", "unfinished: 7 of its 10 calls have no answer yet", "excluded"),
        ("stopped", "Runs: 10, of which 3 valid and 7 not yet answered", "below the floor"),
        ("stopped", "its budget is $1.00", "not valid"),
        ("pilot", "Runs: 3, all valid", "excluded"),
        ("pilot", "fresh random order", "unfinished"),
        ("pilot", "The paper published", "range"),
        ("imported", "order of the list is unknown for 1 imported run", "random order"),
        ("imported", "were collected elsewhere", "Calls were made"),
        ("failing", "Only 0 of the 3 answers asked of first", "constrained"),
        ("no-baseline", "supports no rate ratios", "This rests on"),
        ("unasked", "No answers have been collected", "cost"),
        ("similarity", "went to review if its weighted margin", "swap"),
        ("similarity", "no aspect's margin reached 0.25", "two orders"),
    ],
)
def test_report_describes_degenerate_studies(get_results, study, expected_text, unexpected_text):
    assert expected_text in get_report_text(get_results(study))
    assert unexpected_text not in get_report_text(get_results(study))


def test_cell_range_is_hidden_for_single_cell(get_results):
    assert "cell_low" not in get_table(get_results("pilot"), "element_rates").columns
    assert "cell_low" in get_table(get_results("selection"), "element_rates").columns


def test_first_run_count_matches_main_finding_sample(get_results):
    run_count = get_results("selection").frames["element_rates"]["n_runs"].iloc[0]
    assert re.search(r"(\d+) (valid )?(runs|calls)", get_report_text(get_results("selection")))[
        1
    ] == str(run_count)


def test_expected_picks_equal_category_mean(get_results):
    constraint_table = get_table(get_results("selection"), "constraint_tests")
    category_means = constraint_table.frame.groupby(["model", "instruction", "category"])[
        "observed"
    ].transform("mean")
    assert list(constraint_table.frame["expected"]) == pytest.approx(list(category_means))
    assert "whole category, itself included" in constraint_table.caption


def test_significant_contrasts_below_min_change_are_counted(get_results):
    def set_significance(rows):
        rows = rows[rows["factor"] == "instruction"]
        row_index = pd.Series(range(12), rows.index)
        return rows.assign(q_value=(row_index >= 9) * 0.5, is_reported=row_index < 2)

    report_text = get_report_text(
        replace_table(get_results("selection"), "element_contrasts", set_significance)
    )
    assert (
        "two instructions, 9 showed a difference (q < 0.05), and in 2 it was at least 10%"
        in report_text
    )


def test_distance_caption_does_not_claim_equivalence(get_results):
    distance_table = get_table(get_results("selection"), "model_distances")
    assert "identical" not in distance_table.caption
    assert "not that the models are alike" in distance_table.caption
    assert "Distance [95% CI]" in distance_table.headings


def test_cross_validated_gate_gain_includes_interval(get_results):
    row = get_results("similarity").frames["gate_tuning"].iloc[0]
    gain, ci_low, ci_high = (
        f"{100 * row[key]:+z.1f}" for key in ("cv_gain", "cv_ci_low", "cv_ci_high")
    )
    assert f"expect {gain} (95% CI {ci_low} to {ci_high})" in get_report_text(
        get_results("similarity")
    )


def test_finding_names_significantly_different_systems(get_results):
    def keep_one_significant_pair(rows):
        pair_rows = rows.query("model_a == '_top' and model_b == 'zed'").head(1)
        return pair_rows.assign(p_holm=0.01, difference=-0.25)

    report_text = get_report_text(
        replace_table(get_results("similarity"), "judge_comparisons", keep_one_significant_pair)
    )
    assert f"{MARKUP} (answer_review) beat _top (answer_review) by 25.0 points" in report_text


def test_constant_verdicts_produce_warning(get_results):
    def set_all_verdicts_to_b(rows):
        return rows.assign(chose_a=0, chose_b=rows["chose_a"] + rows["chose_b"])

    assert "chose story" not in get_report_text(get_results("similarity"))
    report_text = get_report_text(
        replace_table(get_results("similarity"), "judge_statuses", set_all_verdicts_to_b)
    )
    assert "_top (weak_gating) chose story B in" in report_text


def test_findings_shifted_by_refit_are_withheld(get_results):
    shifted_rows = [
        {"source": "element_rates", "element": "Style"},
        {"source": "category_rates", "element": "Character", "category": "Motive"},
    ]

    def build_shifted_refit(rows):
        frame = pd.DataFrame(shifted_rows).assign(shift=2.0, is_moved=True, texts='"The story" (9)')
        return frame.reindex(columns=rows.columns).astype(rows.dtypes)

    results = replace_table(get_results("selection"), "nearest_refit", build_shifted_refit)
    report_text = get_report_text(results)
    assert "The ratio of Style to Event is withheld" in report_text
    assert '"The story" (9)' in report_text
    assert "about Setting was picked" in report_text
    assert "Tone & Mood in Style" in report_text
    for unexpected_text in (
        "about Style was picked",
        "The paper published",
        "was Motive",
        "reliability",
    ):
        assert unexpected_text not in report_text
    assert "unmatched picks bias" in get_table(results, "element_rates").caption
    assert len(get_table(results, "withheld")) == 2


def test_tables_and_charts_use_labels_in_study_file_order(get_results):
    for study in ("selection", "similarity"):
        report = build_report(get_results(study))
        for report_table in report.tables:
            assert "zed" not in {text for row in report_table.cells for text in row}
            assert "'zed'" not in str(report_table.chart)
        assert "zed" not in get_report_text(get_results(study)).split()
        assert list(get_table(get_results(study), "data_quality").frame["model"].unique()) == [
            MARKUP,
            "_top",
        ]
    assert list(get_table(get_results("selection"), "model_elements").frame["level"][:2]) == [
        MARKUP,
        "_top",
    ]
    assert set(get_results("selection").frames["diversity"]["model"]) == {"zed", "_top"}


def test_reference_cell_falls_back_to_cell_with_valid_runs(get_results):
    assert set(get_results("failing").frames["composition_fits"]["reference_model"]) == {"second"}
    rates = get_results("failing").frames["element_rates"].query("estimand == 'reference_cell'")
    assert list(rates["rate_ratio"]) == pytest.approx([1] * 4)


def test_reason_cards_are_ranked_per_model_and_include_all_reasons(get_results, report_workspace):
    cards = selection_cards.build_reason_cards(get_results("selection"))
    model_cards = [card for card in cards.cards if card.tags["Model"] == ["_top"]]
    pick_counts = get_results("selection").frames["constraint_tests"].query("model == '_top'")
    pick_counts = pick_counts.groupby("constraint_id")["observed"].sum()
    assert [pick_counts[card.tags["Id"][0]] for card in model_cards[:5]] == list(
        pick_counts.nlargest(5)
    )
    assert sum(len(card.quotes) for card in model_cards) == pick_counts.sum()
    assert "sample" not in cards.caption


def test_caption_discloses_sampled_reasons(get_results, monkeypatch):
    monkeypatch.setattr(selection_cards, "MAX_REASON_BYTES", 1)
    cards = selection_cards.build_reason_cards(get_results("selection"))
    assert f"a random sample of {len(cards.cards)} of the" in cards.caption


def test_each_exclusion_status_has_example_response(get_results):
    [card, _] = build_excluded_cards(get_results("failing")).cards
    assert card.title.startswith("unparseable: The answer is not the JSON")
    assert card.quotes[0].text == "I would rather not."
    for results in (get_results("selection"), get_results("similarity")):
        statuses = set(results.frames["call_statuses"]["status"]) - {"valid"}
        assert statuses
        assert statuses <= set(results.declarations.terms)
        assert {card.tags["Status"][0] for card in build_excluded_cards(results).cards} == statuses


def test_triple_cards_distinguish_incorrect_from_failed_verdicts(get_results):
    results = get_results("similarity")
    cards = triples.build_triple_cards(results).cards
    accuracy_rows = results.frames["judge_accuracy"]
    incorrect_count, failed_count = (
        sum(len(card.tags[tag]) for card in cards) for tag in ("Wrong", "Failed")
    )
    assert failed_count == accuracy_rows["n_failed"].sum() > 0
    assert incorrect_count == (accuracy_rows["n"] - accuracy_rows["n_correct"]).sum() - failed_count
    quoted_text = " ".join(quote.text for quote in cards[-1].quotes)
    assert all(
        fragment in quoted_text
        for fragment in ("Right: _top", "theme_sim_a: ", "explanation: ", "why: ")
    )


def test_report_and_comparison_disclose_constrained_decoding(db):
    db.execute(
        "update runs set is_constrained = true, answer_format = 'numbers' where model = '_top'"
    )
    results = compute_results(db, "selection")
    assert get_report_text(results).count("The picks of _top were constrained") == 2
    assert "list numbers" in get_table(results, "element_rates").caption
    notes = compare.compare_studies(db, ["selection"] * 2, {"model": ("zed", "_top")}).notes
    assert sum("The picks of _top were constrained" in note for note in notes) == 1


def test_report_builds_when_served_model_is_null(db):
    db.execute("update attempts set served_model = null")
    assert "first (no readable answer" in get_report_text(compute_results(db, "failing"))
