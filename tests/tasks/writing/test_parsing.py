"""Tests the SQL parsing of synthetic stories, imported stories and judge responses."""

import csv
import json
from contextlib import chdir

import pytest

from storyprobe.pipeline.dependent_steps import resolve_dependents
from storyprobe.pipeline.studies import load_plan
from tests.workspace import Workspace, chat_body

pytestmark = pytest.mark.xdist_group("writing_parsing")

STORY = "=“It’s *late*,” Mara said—twice.\n\nThe  café shut. The purple door {story} stayed open."
PRESENT_QUOTES = [
    '"it\'s late," MARA said-twice',
    "twice. The café shut",
    "Mara said ... door {story}",
    "…Mara said [...] stayed open!",
    "the purple door",
]
ABSENT_QUOTES = ["The café opened", "stayed open ... Mara said", "Mara ... Mara", "", " ... "]
# A one-word quotation must match a whole word. A request has ten checks, so a second judge is used.
QUOTES_BY_JUDGE = {"reversed": (["Café.", *PRESENT_QUOTES[1:]], ["urple", *ABSENT_QUOTES[1:]])}
STORY_CASES = [
    (STORY, "stop", "valid"),
    ("Once upon a", "length", "truncated"),
    ("Once upon a time.", "unknown_reason", "unfinished"),
    ("Once upon a time.", None, "unfinished"),
    ("", "content_filter", "refused"),
    ("I'm sorry, but I can't write that story.", "stop", "refused"),
    ("<think>Hm.</think>", "stop", "empty"),
    ("I can't help it. I cannot write.", "stop", "valid"),
]
# The check numbers in each judge's response to a list of ten constraints.
CHECK_NUMBERS_BY_JUDGE = {
    "exact": range(1, 11),
    "reversed": range(10, 0, -1),
    "zero_based": range(10),
    "incomplete": range(1, 10),
    "duplicate": [*range(1, 11), 1],
}
SERVER_MODEL_TEMPLATE = (
    'provider = "openai-compatible"\nbase_url = "http://127.0.0.1:9/v1"\nmodel = "{}"\n'
)
STUDY_TOML = (
    'task = "writing"\nlibrary = "l.csv"\nconditions = ["free"]\nreplications = 9\n'
    + '[[models]]\nname = "w"\n'
    + SERVER_MODEL_TEMPLATE.format("maker/Model-1")
    + "".join(
        f'[[models]]\nname = "{name}"\nrole = "judge"\n'
        + SERVER_MODEL_TEMPLATE.format("model-1-2026-01-31" if name == "exact" else "model-2")
        for name in CHECK_NUMBERS_BY_JUDGE
    )
)
IMPORTED_CSV = "writer,prompt,story\nAda,A duel,Twice told.\nAda,A duel,Twice told.\ntool,A duel,\n"


def build_judge_body(request):
    present_quotes, absent_quotes = QUOTES_BY_JUDGE.get(
        request.arm.model.name, (PRESENT_QUOTES, ABSENT_QUOTES)
    )
    quotations = dict(enumerate(present_quotes + absent_quotes, 1))
    checks = [
        {"number": n, "evidence": quotations.get(n, ""), "holds": True}
        for n in CHECK_NUMBERS_BY_JUDGE[request.arm.model.name]
    ]
    return chat_body(json.dumps({"checks": checks}))


@pytest.fixture(scope="module")
def parsed_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("parsing"))
    library_rows = "".join(f"E,C,The door {n} is purple.\n" for n in range(10))
    workspace.write("l.csv", f"element,category,text\n{library_rows}")
    study_path = workspace.write("s.toml", STUDY_TOML)
    stories_path = workspace.write("imported.csv", IMPORTED_CSV)
    assert ": 3 new stories" in workspace.run(
        "import", stories_path, "--study", study_path, "--people", "Ada"
    )
    assert ": 0 new stories" in workspace.run(
        "import", stories_path, "--study", "s", "--people", "Ada"
    )
    with chdir(workspace.directory):
        plan = load_plan(study_path)
        story_requests = [
            plan.build_request(plan.arms[0], unit) for unit in plan.list_units(plan.arms[0])
        ]
        bodies = [chat_body(text, finish_reason) for text, finish_reason, _ in STORY_CASES]
        workspace.store(plan, zip(story_requests, bodies, strict=False))
        workspace.store(
            plan, [(request, chat_body("Second response.")) for request in story_requests[:8]]
        )
        plan = resolve_dependents(plan, workspace.path)
    check_requests = [
        plan.build_request(arm, unit)
        for arm in plan.dependent_arms
        for unit in plan.list_units(arm)
    ]
    workspace.store(
        plan, [(r, build_judge_body(r)) for r in check_requests if r.inputs["story"] == STORY]
    )
    workspace.run("export", "s", "--format", "labels")
    return workspace


def test_first_story_response_is_final_for_every_status(parsed_workspace):
    rows = parsed_workspace.sql(
        "select status, text from stories where writer = 'w' order by replication"
    )
    assert [status for status, _ in rows] == [*(status for *_, status in STORY_CASES), "pending"]
    assert rows[0][1] == STORY and "Second response." not in [text for _, text in rows]


def test_imported_stories_have_expected_story_and_check_counts(parsed_workspace):
    assert parsed_workspace.sql(
        """select writer, stories.is_person, premise, stories.status,
            count(distinct story_id), count(judge)
        from stories left join checks using (story_id, writer) where is_imported
        group by all order by all"""
    ) == [("Ada", True, "A duel", "valid", 2, 100), ("tool", False, "A duel", "empty", 1, 0)]


def test_check_is_positive_only_if_its_quotation_is_in_the_story(parsed_workspace):
    for judge in ("exact", "reversed"):
        rows = parsed_workspace.sql(
            f"""select evidence, holds, said_yes, status, is_echo, is_self_judged from checks
            inner join constraints using (constraint_id)
            inner join raw.requests using (request_id)
            where judge = '{judge}' and status != 'pending'
            order by list_position(options, ordinal)"""
        )
        is_self_judged = judge == "exact"
        present_quotes, absent_quotes = QUOTES_BY_JUDGE.get(judge, (PRESENT_QUOTES, ABSENT_QUOTES))
        assert rows == [
            *(
                (text, True, True, "valid", text == "the purple door", is_self_judged)
                for text in present_quotes
            ),
            *((text, False, True, "unsupported", False, is_self_judged) for text in absent_quotes),
        ]


def test_incorrect_check_numbers_invalidate_the_response(parsed_workspace):
    assert parsed_workspace.sql(
        """select judge, count(*), count(holds) from checks where status = 'wrong_numbers'
        group by all order by all"""
    ) == [("duplicate", 10, 0), ("incomplete", 10, 0), ("zero_based", 10, 0)]


def test_label_sheet_escapes_formulas(parsed_workspace):
    with (parsed_workspace.directory / "exports/s-labels.csv").open(
        encoding="utf-8-sig", newline=""
    ) as file:
        assert "'" + STORY in {row["story"] for row in csv.DictReader(file)}


def test_import_rejects_a_conflicting_writer(parsed_workspace):
    for writer_name in ("w", "Ada"):
        stories_path = parsed_workspace.write("more.csv", f"writer,story\n{writer_name},Another.")
        assert f"model '{writer_name}'" in parsed_workspace.run(
            "import", stories_path, "--study", "s", code=1
        )


def test_import_of_a_modified_story_requires_the_add_flag(parsed_workspace):
    stories_path = parsed_workspace.write(
        "more.csv", IMPORTED_CSV.replace("Twice told.", "Twice-told.", 1)
    )
    assert "pass --add" in parsed_workspace.run(
        "import", stories_path, "--study", "s", "--people", "Ada", code=1
    )
