"""Fuzzy matching, manual overrides and refits. All studies share a warehouse, built twice."""

import csv
import json
import random
import re
import shutil
from collections import Counter

import numpy as np
import pytest

from storyprobe.io.library import load_library
from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.errors import UserError
from tests.workspace import Workspace, chat_body

pytestmark = pytest.mark.xdist_group("matching")

CONSTRAINT_BY_ID = {item.constraint_id: item for item in load_library().constraints}
TEXT_BY_ID = {constraint_id: item.text for constraint_id, item in CONSTRAINT_BY_ID.items()}
INSTRUCTIONS_TOML = 'instructions = ["basic"]\n'
FREE_COUNT_STUDY_TOML = f'{INSTRUCTIONS_TOML}conditions = ["1-1", "2-1"]\nreplications = 300\n'
STOP_WORDS = {"a", "an", "the", "that", "is", "are"}
BRITISH_SPELLINGS = {
    "realiz": "realis",
    "rumor": "rumour",
    "center": "centre",
    "neighbor": "neighbour",
}

EXPECTED_MATCHES = {
    "The " + TEXT_BY_ID["style_41"]: ("style_41", "reworded"),
    TEXT_BY_ID["style_41"].replace("first", "1st"): ("style_41", "reworded"),
    TEXT_BY_ID["event_08"].replace("rumor", "rumour"): ("event_08", "reworded"),
    TEXT_BY_ID["event_02"].replace("certainty", "certainty that"): ("event_02", "reworded"),
    f"**Event 2:** {TEXT_BY_ID['event_02']}": ("event_02", "reworded"),
    f"3. [Style] Tone and Mood: {TEXT_BY_ID['style_11']}": ("style_11", "reworded"),
    f"{TEXT_BY_ID['setting_10']} (setting_10)": ("setting_10", "reworded"),
    "Virginia Woolf": ("style_03", "shortened"),
    "Style - Gabriel Garcia Marquez": ("style_05", "shortened"),
    "The protagonist competes openly…": ("character_24", "shortened"),
    "Story is told in first person...": None,
    "Story is told in first person by a single": None,
    "in the future tense": None,
    "Write like": None,
    "Write like Jane Austen.": None,
    "Do not write like Virginia Woolf.": None,
    "Event 2": None,
    f"Setting 2: {TEXT_BY_ID['event_02']}": None,
    f"Not: {TEXT_BY_ID['event_02']}": None,
    f"{TEXT_BY_ID['event_02']} (rejected)": None,
    f"{TEXT_BY_ID['style_03']} {TEXT_BY_ID['style_04']}": None,
    TEXT_BY_ID["event_02"].replace("a character", "no character"): None,
    TEXT_BY_ID["event_25"].removeprefix("Without "): None,
}
CUSTOM_TEXTS = [
    "A hero dies.",
    "A hero dies twice.",
    "Never use long adverbs.",
    "Show 2 moons at dusk.",
]
CUSTOM_TEXTS += ["Plan A fails.", "Plan B fails.", "A dog bites a man.", "A man bites a dog."]
CUSTOM_EXPECTED_MATCHES = {
    "a hero dies": ("plot_01", "normalized"),
    "Hero dies twice": ("plot_02", "reworded"),
    "Show two moons at dusk": ("plot_04", "reworded"),
    "A hero dies...": None,
    "Use long adverbs.": None,
    "Show 3 moons at dusk.": None,
    "Plan fails.": None,
    "The dog bites": None,
}


def generate_paraphrases(rng, constraint):
    """Yield the full text, with a random combination of articles, spellings and a label."""
    for _ in range(6):
        words = [
            w for w in constraint.text.split() if w.lower() not in STOP_WORDS or rng.random() < 0.5
        ]
        words.insert(rng.randrange(len(words)), rng.choice(["the", "a", "that"]))
        text = " ".join(words)
        for us_spelling, uk_spelling in BRITISH_SPELLINGS.items():
            text = text.replace(us_spelling, rng.choice([us_spelling, uk_spelling]))
        label = rng.choice(
            [constraint.element, constraint.category, constraint.constraint_id, "Constraint"]
        )
        template = rng.choice(["{t}", "{l} {n}: {t}", "[{l}] {t}", "{n}. {l} - {t}", "{t} ({l})"])
        yield template.format(t=text, l=label, n=rng.randint(1, 200))


def generate_substrings(rng, constraint):
    words = constraint.text.split()
    yield from (" ".join(words[:end]) + "..." for end in range(1, len(words), 2))
    for _ in range(3):
        start, end = sorted(rng.sample(range(len(words) + 1), 2))
        yield " ".join(words[start:end])


def generate_meaning_changes(rng, constraint):
    """Yield paraphrases in which one content word is also replaced or negated."""
    words = constraint.text.split()
    sibling_texts = [
        sibling.text
        for sibling in CONSTRAINT_BY_ID.values()
        if sibling.category == constraint.category
    ]
    sibling_words = {w for text in sibling_texts for w in re.findall(r"\b[a-z]{4,}", text.lower())}
    sibling_words = sorted(
        w for w in sibling_words - STOP_WORDS if w not in constraint.text.lower()
    )
    content_word_indices = [n for n, word in enumerate(words) if word.lower() not in STOP_WORDS]
    for index in {
        content_word_indices[0],
        content_word_indices[-1],
        rng.choice(content_word_indices),
    }:
        word = words[index]
        for replacement in (rng.choice(sibling_words), f"not {word}", f"un{word}"):
            yield " ".join(["The", *words[:index], replacement, *words[index + 1 :]])


RNG = random.Random(10)
GENERATED_CASES = {
    generator: [
        (constraint_id, text)
        for constraint_id, item in CONSTRAINT_BY_ID.items()
        for text in generator(RNG, item)
    ]
    for generator in (generate_paraphrases, generate_substrings, generate_meaning_changes)
}
SPECIAL_CHARACTER_TEXTS = [
    "=SUM(A1) it",
    '- a dash, "quoted"\r\nand\x1b[2J more ',
    "'=already escaped",
    "Même 声",
]
TYPO_TEXT = TEXT_BY_ID["event_04"].replace("friend", "fiend")
UNIFORM_STUDY_TOML = (
    f'{INSTRUCTIONS_TOML}conditions = ["2-2"]\nreplications = 400\nmin_valid_share = 0.7\n'
    + "".join(f'[[models]]\nname = "simulated-{name}"\n' for name in "ab")
)


def build_response_body(texts):
    return chat_body(json.dumps([{"constraint": text, "reason": "It fits."} for text in texts]))


def store_pick_lists(workspace, study_name, study_toml, pick_lists, element=None):
    plan = load_plan(workspace.write(f"{study_name}.toml", study_toml))
    [arm] = [arm for arm in plan.arms if arm.factors["element"] == element]
    workspace.store(
        plan,
        [
            (plan.build_request(arm, str(n)), build_response_body(t))
            for n, t in enumerate(pick_lists, 1)
        ],
    )


def store_uniform_picks(workspace, study_name, transform, *, retry_unmatched=False):
    """Store uniformly random picks, and return the ids of each run's first response."""
    plan = load_plan(workspace.write(f"{study_name}.toml", UNIFORM_STUDY_TOML))
    rng = random.Random(3)
    responses, true_pick_ids = [], []
    for arm in plan.arms:
        for unit in plan.list_units(arm):
            request = plan.build_request(arm, unit)
            picks = rng.sample(list(TEXT_BY_ID), 20)
            texts = [
                transform(TEXT_BY_ID[constraint_id], rng.random(), arm.model.name)
                for constraint_id in picks
            ]
            responses.append((request, build_response_body(texts)))
            true_pick_ids.append(picks)
            if retry_unmatched and not set(texts) <= set(TEXT_BY_ID.values()):
                unaffected_texts = [
                    text for text in TEXT_BY_ID.values() if not text.startswith("Story is told")
                ]
                responses.append((request, build_response_body(rng.sample(unaffected_texts, 20))))
    workspace.store(plan, responses)
    return true_pick_ids


def make_prefix_replacer(new_prefix):
    return lambda text, random_value, _: (
        text.replace("Story is told", new_prefix) if random_value < 1 / 4 else text
    )


@pytest.fixture(scope="module")
def built_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("matching"))
    texts = [*EXPECTED_MATCHES, *(text for cases in GENERATED_CASES.values() for _, text in cases)]
    store_pick_lists(
        workspace,
        "all",
        FREE_COUNT_STUDY_TOML,
        [texts[n : n + 100] for n in range(0, len(texts), 100)],
    )
    rows = "".join(f"Plot,Any,{text}\n" for text in CUSTOM_TEXTS)
    workspace.write("custom.csv", "element,category,text\n" + rows)
    store_pick_lists(
        workspace,
        "custom",
        FREE_COUNT_STUDY_TOML + 'library = "custom.csv"',
        [CUSTOM_EXPECTED_MATCHES],
    )
    for name in ("edited", "unedited"):
        store_pick_lists(
            workspace,
            name,
            FREE_COUNT_STUDY_TOML,
            [[text] for text in [*SPECIAL_CHARACTER_TEXTS, TYPO_TEXT]],
        )
    store_pick_lists(
        workspace,
        "events",
        FREE_COUNT_STUDY_TOML,
        [[TEXT_BY_ID["style_01"], "Write like a rumor."]],
        element="Event",
    )
    store_uniform_picks(workspace, "articles", make_prefix_replacer("The story is told"))
    workspace.true_pick_ids = store_uniform_picks(
        workspace, "tales", make_prefix_replacer("The tale is narrated")
    )
    store_uniform_picks(
        workspace, "resent", make_prefix_replacer("The tale is narrated"), retry_unmatched=True
    )
    workspace.run("build")
    return workspace


@pytest.fixture(scope="module")
def matches_by_text(built_workspace):
    rows = built_workspace.sql(
        """select study, text, constraint_id, match_method from intermediate.int_parsed_picks
        inner join intermediate.int_picks using (attempt_id, pick_number)
        where study in ('all', 'custom')"""
    )
    return {
        (study, text): constraint_id and (constraint_id, method)
        for study, text, constraint_id, method in rows
    }


def test_examples_match_expected_constraints(matches_by_text):
    assert {text: matches_by_text["all", text] for text in EXPECTED_MATCHES} == EXPECTED_MATCHES
    assert {
        text: matches_by_text["custom", text] for text in CUSTOM_EXPECTED_MATCHES
    } == CUSTOM_EXPECTED_MATCHES


def test_paraphrase_matches_source_constraint(matches_by_text):
    cases = GENERATED_CASES[generate_paraphrases]
    assert [
        text
        for constraint_id, text in cases
        if (matches_by_text["all", text] or [0])[0] != constraint_id
    ] == []


def test_substring_never_matches_another_constraint(matches_by_text):
    results = [
        (constraint_id, matches_by_text["all", text], text)
        for constraint_id, text in GENERATED_CASES[generate_substrings]
    ]
    assert [
        text for constraint_id, match, text in results if match and match[0] != constraint_id
    ] == []
    assert {constraint_id for constraint_id, match, _ in results if match} == set(TEXT_BY_ID)


def test_changed_or_negated_word_matches_no_constraint(matches_by_text):
    assert [
        text
        for _, text in GENERATED_CASES[generate_meaning_changes]
        if matches_by_text["all", text]
    ] == []


def test_nearest_id_is_source_constraint_among_offered_options(built_workspace):
    nearest_id_by_text = dict(
        built_workspace.sql("select text, nearest_id from unmatched_picks where study = 'all'")
    )
    assert (
        np.mean(
            [
                nearest_id_by_text[text] == constraint_id
                for constraint_id, text in GENERATED_CASES[generate_meaning_changes]
            ]
        )
        > 0.95
    )
    assert built_workspace.sql(
        "select cause, nearest_id[:5] from unmatched_picks where study = 'events' order by all"
    ) == [("not_offered", None), ("unknown", "event")]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def apply_overrides(workspace, study, get_constraint_id, extra_rows=()):
    """Fill in the CSV from `storyprobe unmatched`, and set `rulings` to its path."""
    overrides_path, study_path = (
        workspace.directory / f"{study}{suffix}" for suffix in ("-rulings.csv", ".toml")
    )
    rows = read_csv(overrides_path)
    with overrides_path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(
            [*(row | {"constraint_id": get_constraint_id(row)} for row in rows), *extra_rows]
        )
    study_path.write_text(f'rulings = "{overrides_path.name}"\n' + study_path.read_text())
    workspace.store(load_plan(study_path), [])


@pytest.fixture(scope="module")
def workspace_with_overrides(built_workspace, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("overrides"))
    for file in [built_workspace.path, *built_workspace.directory.glob("*.toml")]:
        shutil.copy(file, workspace.directory)
    for study in ("edited", "unedited", "tales", "resent"):
        assert "\x1b" not in workspace.run("unmatched", study)
    apply_overrides(
        workspace,
        "edited",
        lambda _: "style_01",
        [{"text": TYPO_TEXT.upper(), "constraint_id": ""}],
    )
    apply_overrides(workspace, "unedited", lambda row: row["constraint_id"])
    apply_overrides(workspace, "tales", lambda row: row["nearest_id"])
    apply_overrides(workspace, "resent", lambda _: "")
    workspace.run("build")
    return workspace


def test_overrides_apply_to_stored_responses_of_one_study(workspace_with_overrides):
    query = """select status, constraint_id, match_method from runs
        left join selections using (run_id)
        where study = '{}' and answers > 0 order by replication"""
    unmatched_row = ("unmatched_pick", None, None)
    matched_row = ("valid", "style_01", "ruled")
    assert workspace_with_overrides.sql(query.format("edited")) == [
        *[matched_row] * len(SPECIAL_CHARACTER_TEXTS),
        unmatched_row,
    ]
    # The `rulings` file of the study "unedited" has only pending rows.
    assert workspace_with_overrides.sql(query.format("unedited")) == [
        *[unmatched_row] * len(SPECIAL_CHARACTER_TEXTS),
        ("valid", "event_04", "typo"),
    ]
    assert workspace_with_overrides.sql(
        "select cause, nearest_id from unmatched_picks where study = 'edited'"
    ) == [("ruled_out", None)]


def test_overrides_file_escapes_formulas_and_preserves_existing_rows(workspace_with_overrides):
    rows = read_csv(workspace_with_overrides.directory / "unedited-rulings.csv")
    assert [row for row in rows if row["text"][0] in "=-"] == []
    workspace_with_overrides.write("draft.csv", "text,constraint_id\nmême 声,event_01\nAnother,\n")
    workspace_with_overrides.run("unmatched", "unedited", "--output", "draft.csv")
    constraint_id_by_text = {
        row["text"]: row["constraint_id"]
        for row in read_csv(workspace_with_overrides.directory / "draft.csv")
    }
    assert (
        len(constraint_id_by_text),
        constraint_id_by_text["Même 声"],
        constraint_id_by_text["Another"],
    ) == (5, "event_01", "")
    assert "No unmatched texts" in workspace_with_overrides.run("unmatched", "tales")


def test_overrides_file_counts_picks_per_text(built_workspace):
    built_workspace.run("unmatched", "tales")
    rows = read_csv(built_workspace.directory / "tales-rulings.csv")
    original_texts = [row["text"].replace("The tale is narrated", "Story is told") for row in rows]
    assert [row["nearest_text"] for row in rows] == original_texts
    pick_counts = built_workspace.sql(
        "select text, count(*)::text from intermediate.int_parsed_picks"
        " where study = 'tales' and text like 'The tale%' group by all"
    )
    assert {row["text"]: row["picks"] for row in rows} == dict(pick_counts)


@pytest.mark.parametrize(
    ("csv_rows", "expected_pattern"),
    [
        ("a tale,Style_41", "r.csv, line 2: the library has no .* Did you mean 'style_41'"),
        (
            "a tale,style_41\nA  tale,",
            "line 3: 'A tale' has constraint_id=.* conflicts .*line 2",
        ),
        (",style_41", "line 2: text is empty"),
    ],
)
def test_invalid_override_error_includes_line_number(workspace, csv_rows, expected_pattern):
    workspace.write("r.csv", "text,constraint_id\n" + csv_rows)
    with pytest.raises(UserError, match=expected_pattern):
        load_plan(workspace.write("s.toml", 'rulings = "r.csv"'))


def read_refits(workspace, study):
    return workspace.frame(f"from results.nearest_refit where study = '{study}'")


def read_style_ratios(workspace, study):
    return workspace.frame(
        f"from results.category_rates where study = '{study}' and element = 'Style'"
        " and estimand = 'pooled' and category != baseline order by category"
    )


def test_matched_paraphrase_excludes_no_run_and_adds_no_bias(built_workspace):
    assert built_workspace.sql("select distinct status from runs where study = 'articles'") == [
        ("valid",)
    ]
    built_workspace.run("validate", "articles")
    built_workspace.run("stats", "articles")
    assert read_style_ratios(built_workspace, "articles")["p_value"].min() > 0.05
    assert read_refits(built_workspace, "articles").empty


@pytest.mark.parametrize("study", ["tales", "resent"])
def test_unmatched_paraphrase_fails_validation_and_shifts_refit(built_workspace, study):
    output = built_workspace.run("validate", study, code=1)
    assert "The tale is narrated in" in output
    assert "storyprobe unmatched" in output
    built_workspace.run("stats", study)
    biased_ratios = read_style_ratios(built_workspace, study)
    assert biased_ratios["p_value"].max() < 0.01
    shifted_refits = read_refits(built_workspace, study).query("is_moved and element == 'Style'")
    assert set(biased_ratios["category"]) <= set(shifted_refits["category"])


def test_report_omits_biased_findings(built_workspace):
    built_workspace.run("report", "tales")
    report_html = (built_workspace.directory / "reports" / "tales.html").read_text(encoding="utf-8")
    assert re.search(r"The ranking of categories in [^.<]*Style[^.<]* is withheld", report_html)
    assert "The tale is narrated in" in report_html
    assert not re.search(r"the most picked category was [^.<]* in Style", report_html)


def test_refit_recovers_true_ratios(built_workspace, workspace_with_overrides):
    built_workspace.run("stats", "tales")
    workspace_with_overrides.run("validate", "tales")
    workspace_with_overrides.run("stats", "tales")
    refits = read_refits(built_workspace, "tales").query(
        "element == 'Style' and estimand == 'pooled'"
    )
    refit_ratios = refits.set_index("category")["refit"]
    pick_counts = Counter(
        CONSTRAINT_BY_ID[constraint_id].category
        for picks in built_workspace.true_pick_ids
        for constraint_id in picks
    )
    for row in read_style_ratios(workspace_with_overrides, "tales").itertuples():
        expected_ratio = pick_counts[row.category] / pick_counts[row.baseline]
        assert [refit_ratios[row.category], row.rate_ratio] == pytest.approx(
            [expected_ratio, expected_ratio]
        )


def test_pick_with_empty_override_has_no_nearest_constraint(
    built_workspace, workspace_with_overrides
):
    query = "select count(*) > 0 from nearest_selections where study = 'resent'"
    assert (built_workspace.sql(query), workspace_with_overrides.sql(query)) == (
        [(True,)],
        [(False,)],
    )
