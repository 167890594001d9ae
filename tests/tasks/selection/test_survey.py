"""Importing participants' picks from the layouts that survey tools export."""

import csv
import io
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyprobe.io.library import load_library
from storyprobe.io.rows import Row
from storyprobe.tasks.selection.survey_picks import PickParser
from tests.spreadsheet import write_xlsx

LIBRARY = load_library()
TEXT_BY_ID = {c.constraint_id: c.text for c in LIBRARY.constraints}
# In library order, which is the order of checkbox columns. Several texts contain commas.
PARTICIPANT_PICKS = [["event_01", "event_02", "style_03"], ["event_02", "style_09", "setting_04"]]
STUDY_TOML = 'name = "s"\nk = 3\nconditions = ["2-2"]\nreplications = 6\n'
DISPLAY_ORDER = list(reversed(TEXT_BY_ID))


def join_texts(constraint_ids, separator):
    return separator.join(TEXT_BY_ID[constraint_id] for constraint_id in constraint_ids)


def build_qualtrics_rows(columns, build_cells, *, has_import_ids=True):
    questions = {"StartDate": "Start Date", "Status": "Response Type", "Finished": "Finished"}
    questions |= {"ResponseId": "Response ID", **columns, "Q11": "Any comments?"}
    rows = [list(questions), list(questions.values())]
    if has_import_ids:
        rows.append([json.dumps({"ImportId": column}) for column in questions])
    rows.append(["2026-01-01", "Survey Preview", "True", "R_0", *build_cells(["style_01"]), ""])
    for response_number, picks in enumerate(PARTICIPANT_PICKS, 1):
        rows.append(
            [
                "2026-01-02",
                "IP Address",
                "True",
                f"R_{response_number}",
                *build_cells(picks),
                "Fun, thanks",
            ]
        )
    return rows


def build_checkbox_columns(suffix=""):
    return {f"Q1{suffix}_{n}": f"Choose - {t}" for n, t in enumerate(TEXT_BY_ID.values(), 1)}


def build_google_forms_rows(separator):
    rows = [["2026/01/02 9:00:00", 30, join_texts(picks, separator)] for picks in PARTICIPANT_PICKS]
    return [["Timestamp", "Your age", "Choose three, please,\nfrom the list"], *rows]


def build_long_format_rows(*columns):
    rows = [["Participant", *columns]]
    for participant_index, constraint_ids in enumerate(PARTICIPANT_PICKS):
        for constraint_id in constraint_ids:
            values = {"id": constraint_id, "text": TEXT_BY_ID[constraint_id]}
            rows.append([participant_index, *map(values.get, columns)])
    return rows


LAYOUTS = {
    "qualtrics.csv": build_qualtrics_rows({"Q1": "Choose"}, lambda picks: [join_texts(picks, ",")]),
    "qualtrics.xlsx": build_qualtrics_rows(
        {"Q1": "Choose"}, lambda picks: [join_texts(picks, ",")], has_import_ids=False
    ),
    "qualtrics-split.csv": build_qualtrics_rows(
        build_checkbox_columns(),
        lambda picks: [
            TEXT_BY_ID[constraint_id] if constraint_id in picks else ""
            for constraint_id in TEXT_BY_ID
        ],
    ),
    "qualtrics-numbers.csv": build_qualtrics_rows(
        build_checkbox_columns() | build_checkbox_columns("_DO"),
        lambda picks: [
            *("1" if constraint_id in picks else "" for constraint_id in TEXT_BY_ID),
            *range(1, 201),
        ],
    ),
    "forms.csv": build_google_forms_rows(";"),
    "line-breaks.csv": build_google_forms_rows("\n"),
    "ragged.csv": [
        ["Timestamp", "Q1", "Comments"],
        *(["9:00", join_texts(p, ";")] for p in PARTICIPANT_PICKS),
    ],
    "forms.xlsx": build_google_forms_rows(", "),
    "by-id.csv": build_long_format_rows("id"),
    "by-text.xlsx": build_long_format_rows("text"),
    "by-both.csv": build_long_format_rows("id", "text"),
    "offered.csv": [["subject", "item", "selected"]]
    + [
        [n, constraint_id, int(constraint_id in PARTICIPANT_PICKS[n])]
        for n in (0, 1)
        for constraint_id in TEXT_BY_ID
    ],
    "ranked.csv": [
        ["respondent", "1st", "2nd", "3rd"],
        *([n, *PARTICIPANT_PICKS[n]] for n in (0, 1)),
    ],
    "checkboxes.csv": [
        ["person", *TEXT_BY_ID],
        *([n, *(t in PARTICIPANT_PICKS[n] for t in TEXT_BY_ID)] for n in (0, 1)),
    ],
}


def write_table(workspace, filename, rows):
    if filename.endswith(".xlsx"):
        write_xlsx(workspace.directory / filename, rows)
    else:
        csv.writer(buffer := io.StringIO(), lineterminator="\n").writerows(rows)
        (workspace.directory / filename).write_text(buffer.getvalue(), encoding="utf-8")
    return filename


def import_survey(workspace, filename, rows, *cli_options, code=0):
    study_path = workspace.write("s.toml", STUDY_TOML)
    return workspace.run(
        "import",
        write_table(workspace, filename, rows),
        "--study",
        study_path,
        *cli_options,
        code=code,
    )


def read_stored_picks(workspace):
    rows = workspace.sql(
        "select (body ->> '$.choices[0].message.content') ->> '$[*].constraint'"
        " from raw.attempts inner join raw.requests using (request_id) order by unit"
    )
    return [picks for (picks,) in rows]


@pytest.mark.parametrize("filename", LAYOUTS)
def test_all_layouts_import_same_picks(workspace, filename):
    assert "2 new runs of 2 participants" in import_survey(workspace, filename, LAYOUTS[filename])
    assert read_stored_picks(workspace) == [
        [TEXT_BY_ID[key] for key in picks] for picks in PARTICIPANT_PICKS
    ]


PARSER = PickParser(LIBRARY, {"a": ""})
PARSER.detect_columns(Path("a.csv"), [Row("", {}, {"a": "event_01"})], ())


@given(st.lists(st.sampled_from(list(TEXT_BY_ID))), st.sampled_from([",", ", ", ";", "|", "\n"]))
def test_picks_round_trip_with_any_separator(constraint_ids, separator):
    picks = PARSER.parse_picks(
        Row("", {}, {"a": join_texts(constraint_ids, separator).replace("'", "’")})
    )
    assert [pick.constraint.constraint_id for pick in picks] == constraint_ids


def test_reimport_adds_only_new_participants(workspace):
    header, *rows = LAYOUTS["ranked.csv"]
    import_survey(workspace, "a.csv", [header, rows[1]])
    assert "1 new runs of 2" in import_survey(workspace, "a.csv", [header, *rows])
    assert "already has another response" in import_survey(
        workspace, "a.csv", [header, [0, *PARTICIPANT_PICKS[1]]], code=1
    )
    assert "duplicates cannot be detected" in import_survey(
        workspace, "a.csv", build_google_forms_rows(";"), code=1
    )
    assert "2 new runs" in import_survey(
        workspace, "a.csv", build_google_forms_rows(";"), "--name=students"
    )


def test_one_question_per_element_creates_one_run_per_element(workspace):
    rows = [["participant", "Q1", "Q2"], ["p", "event_01, event_02", "style_01, My own, odd one"]]
    assert "2 new runs of 1" in import_survey(workspace, "a.csv", rows, "--condition=1-1")
    assert sorted(read_stored_picks(workspace)) == [
        [TEXT_BY_ID["event_01"], TEXT_BY_ID["event_02"]],
        [TEXT_BY_ID["style_01"], "My own, odd one"],
    ]


@pytest.mark.parametrize(
    ("csv_text", "expected_message"),
    [
        ("participant,Q1\na,event_01;event_02", "requires 3 picks, but the most common count is 2"),
        ("participant,Q1\na,3;7;12", "instead of numeric codes"),
        (
            "participant,event_01,event_02\na,1,4",
            "line 2: event_02 must be true or false (or yes or no), not '4'",
        ),
        ("participant,Q1\na,event_01;event_02\na,style_01", "line 3: duplicate participant"),
        ("participant,Q1\n,event_01", "line 2: participant is empty"),
        ("Timestamp,a\nTime,Pick\n1,event_01\n2,event_02", "line 2: the first response matches no"),
        ("person,item,ok\na,event_01,1\nb,event_01,0\nc,event_01,1", "have the same picks"),
        ("Timestamp,Q1\n1,event_01\n1,event_02", "requires a --participant"),
        ("participant,Q1,Why\na,event_01,event_02\nb,event_01,Nice", "only some cells of 'Why'"),
    ],
)
def test_ambiguous_survey_is_rejected_and_stores_nothing(workspace, csv_text, expected_message):
    assert expected_message in import_survey(
        workspace, "a.csv", csv.reader(csv_text.split("\n")), code=1
    )
    assert workspace.sql("select count(*) from raw.arms") == [(0,)]


def test_survey_import_coexists_with_earlier_and_later_collection(workspace):
    rng = random.Random(1)
    rows = build_qualtrics_rows(
        {"Q1": "Choose", "Q1_DO": "Choose - Display Order"},
        lambda picks: [join_texts(picks, ","), join_texts(DISPLAY_ORDER, "|")],
    )
    for response_number in range(3, 12):
        picks_text = join_texts(rng.sample(list(TEXT_BY_ID), 3), ",") + (
            ",None of these" if response_number == 10 else ""
        )
        is_finished = response_number != 11
        rows.append(["", "IP Address", is_finished, f"R_{response_number}", picks_text, "", ""])
    workspace.run("collect", study_path := workspace.write("s.toml", STUDY_TOML))
    assert "11 new runs" in workspace.run(
        "import", write_table(workspace, "q.csv", rows), "--study=s"
    )
    assert "Collected 0 new responses" in workspace.run("collect", study_path)
    study_path.write_text(STUDY_TOML.replace("= 6", "= 7") + "min_valid_share = 0.5")
    assert "Collected 3 new responses" in workspace.run("collect", study_path)
    output = workspace.run("stats", study_path)
    assert "SIMULATED" in output and "people" in output
    assert workspace.sql(
        "select status, count(*) from runs where model = 'people' and not is_synthetic"
        " group by all order by all"
    ) == [("truncated", 1), ("unmatched_pick", 1), ("valid", 9)]
    assert workspace.sql(
        "select constraint_id, list_position from selections inner join runs using (run_id)"
        " where model = 'people' and replication = 1 order by pick_number"
    ) == [
        (constraint_id, DISPLAY_ORDER.index(constraint_id) + 1)
        for constraint_id in PARTICIPANT_PICKS[0]
    ]
    query = "select model from constraint_counts group by model order by model"
    assert workspace.sql(query) == [("people",), ("simulated",)]


def test_collection_after_survey_import_requires_same_k(workspace):
    import_survey(workspace, "a.csv", LAYOUTS["forms.csv"])
    changed_study_path = workspace.write("other.toml", STUDY_TOML.replace("k = 3", "k = 4"))
    assert "K in condition 2-2 was 3" in workspace.run("collect", changed_study_path, code=1)
    assert "Collected 18 new responses" in workspace.run("collect", "s.toml")
    assert "0 new runs" in import_survey(workspace, "a.csv", LAYOUTS["forms.csv"])
    assert "SIMULATED" in workspace.run("status")
