"""A simulated writing study that is extended after a pilot run, labelled and bundled."""

import csv
import json
import re
import zipfile
from contextlib import chdir

import pytest
from scipy import stats

from storyprobe.pipeline.studies import load_plan
from storyprobe.tasks.base import StoredRequest
from storyprobe.tasks.writing.plan import WritingPlan
from tests.workspace import Workspace

pytestmark = pytest.mark.xdist_group("writing_study")

STUDY_TEMPLATE = """task = "writing"
premises = "p.csv"
replications = 30
words = 60
opening_words = 30
checks_per_story = {}
checks_per_call = 5
[simulation]
bad_share = 0.1
miss_rate = 0
false_yes_rate = 0
misquote_share = 0
[[models]]
name = "a"
[[models]]
name = "b"
[[models]]
name = "e"
role = "embedder"
[[models]]
name = "first"
role = "judge"
"""
SECOND_JUDGE_TOML = '[[models]]\nname = "second"\nrole = "judge"\n'
MART_NAMES = ["stories", "checks", "story_embeddings", "check_labels", "calls"]
CHECK_REQUESTS_SQL = (
    "from raw.requests inner join arms using (arm_id) where (factors ->> 'step') = 'check'"
)


def dump_marts(workspace):
    return {name: workspace.sql(f"from {name} order by all") for name in MART_NAMES}


def read_sheet(workspace):
    with (workspace.directory / "exports/s-labels.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def import_labels(workspace, verdicts, *options):
    rows = [
        f"{row['check']},{verdict}\n"
        for row, verdict in zip(read_sheet(workspace), verdicts, strict=False)
    ]
    return workspace.run(
        "import", workspace.write("l.csv", "check,holds\n" + "".join(rows)), *options
    )


@pytest.fixture(scope="module")
def extended_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("extended"))
    workspace.write("p.csv", "premise\nA {flood}.\nA feast.\nA duel.")
    study_path = workspace.write("s.toml", STUDY_TEMPLATE.format(12))
    workspace.run("collect", study_path)
    workspace.run("collect", study_path)
    workspace.pilot_requests = workspace.frame(f"select request_id, options {CHECK_REQUESTS_SQL}")
    workspace.write("s.toml", STUDY_TEMPLATE.format(14) + SECOND_JUDGE_TOML)
    workspace.plan_output = workspace.run("plan", study_path)
    workspace.run("collect", study_path, "--reask", "1")
    workspace.run("export", "s", "--format", "labels", "--stories", "3", "--checks", "6")
    assert ": 70 new labels" in import_labels(workspace, ["no"] * 70 + [""])
    assert ": 0 new labels" in import_labels(workspace, ["no"] * 70, "--study", "s")
    assert "1 stored labels updated" in import_labels(workspace, ["yes", "no"])
    assert ": 1 new labels by Bo" in import_labels(workspace, ["no"], "--labeller", "Bo")
    workspace.run("export", "s", "--format", "bundle")
    return workspace


def test_higher_check_count_and_a_second_judge_send_only_new_requests(extended_workspace):
    [(valid_count,)] = extended_workspace.sql("select count(*) from stories where status = 'valid'")
    assert len(extended_workspace.pilot_requests) == 3 * valid_count
    counts_query = (
        f"select model, count(*), sum(len(options)) {CHECK_REQUESTS_SQL} group by all order by all"
    )
    assert extended_workspace.sql(counts_query) == [
        ("first", 4 * valid_count, 14 * valid_count),
        ("second", 3 * valid_count, 14 * valid_count),
    ]
    assert extended_workspace.sql("select count(*), countif(status = 'pending') from checks") == [
        (28 * valid_count, 0)
    ]
    assert extended_workspace.sql("from calls where not is_planned") == []
    # Before a build, the estimate includes the checks of invalid stories.
    estimated_count = re.search(r"^first +\d+ +(\d+) ", extended_workspace.plan_output, re.M)[1]
    assert int(estimated_count) == valid_count + 3 * (120 - valid_count)


def test_retry_resends_checks_but_not_stories(extended_workspace):
    resent_query = "select distinct step from calls where answers > 1"
    assert extended_workspace.sql(resent_query) == [("check",)]
    invalid_statuses = extended_workspace.sql(
        "select distinct status from stories where status != 'valid' order by all"
    )
    assert invalid_statuses == [("empty",), ("refused",), ("truncated",)]


def test_each_verdict_is_matched_to_its_constraint(extended_workspace):
    assert extended_workspace.sql(
        """select distinct holds, contains(text, 'shows ' || constraint_id || '.') from checks
        inner join stories using (story_id) where holds is not null order by all"""
    ) == [(False, False), (True, True)]
    assert extended_workspace.sql(
        """select distinct condition, assigned_count from (
            select condition, countif(is_assigned) as assigned_count from checks
            group by story_id, judge, condition
        ) order by all"""
    ) == [("assigned", 4), ("free", 0)]


def test_check_positions_and_sampled_constraints_are_uniform(extended_workspace):
    position_counts = extended_workspace.frame(
        """select len(options) as option_count, number, countif(is_assigned) as assigned_count,
            count(*) as check_count
        from placed_checks inner join arms using (arm_id) inner join stories using (story_id)
        where model = 'second' and condition = 'assigned' group by all"""
    )
    assert len(position_counts) == 9
    assert (
        stats.chisquare(
            position_counts["assigned_count"], position_counts["check_count"] * 4 / 14
        ).pvalue
        > 0.01
    )
    sample_counts_query = (
        "select count(*) from drawn_checks where not is_assigned group by (ordinal - 1) // 10"
    )
    assert (
        stats.chisquare([count for (count,) in extended_workspace.sql(sample_counts_query)]).pvalue
        > 0.01
    )


def test_stored_prompts_are_reproduced_exactly_and_judge_inputs_are_blinded(extended_workspace):
    with chdir(extended_workspace.directory):
        plan = load_plan(extended_workspace.directory / "s.toml")
    documents = dict(extended_workspace.sql("select document_id, content from raw.documents"))
    for (
        arm_id,
        unit,
        template,
        terms,
        options,
        inputs,
        prompt_chars,
        system_prompt,
    ) in extended_workspace.sql(
        """select arm_id, unit, template, terms, options, inputs, prompt_chars, system_prompt
        from raw.requests inner join raw.arms using (arm_id)"""
    ):
        request = StoredRequest(
            template,
            factors={},
            terms=json.loads(terms),
            options=options or [],
            inputs=json.loads(inputs),
        )
        message = WritingPlan.render_stored_prompt(request, documents.get)
        assert len(system_prompt + message) == prompt_chars
        [arm] = [arm for arm in plan.arms if arm.id == arm_id]
        if arm.step == "story":
            assert message == plan.build_request(arm, unit).prompt
        else:
            assert list(request.inputs) == ["story"]
        if arm.step == "embedding":
            assert len(message.split()) == 30
    [(request_id, text)] = extended_workspace.sql(
        "select request_id, text from checks inner join stories using (story_id) limit 1"
    )
    assert f"<story>\n{text}\n</story>" in extended_workspace.run("show", request_id)


def test_label_sheet_is_blinded_and_sampling_probabilities_are_stored(extended_workspace):
    rows = read_sheet(extended_workspace)
    assert list(rows[0]) == ["check", "story", "constraint", "holds"]
    assert len(rows) == 4 * 3 * 6 and {row["holds"] for row in rows} == {""}
    labels = extended_workspace.frame(
        """select labels.*, stories.text as story, constraints.text as constraint_text,
            valid_count
        from check_labels as labels inner join stories using (story_id, writer, condition)
        inner join constraints using (constraint_id)
        inner join (
            select writer, condition, count(*) as valid_count from stories
            where status = 'valid' group by all
        ) using (writer, condition)"""
    )
    assert labels["labeller"].value_counts().to_dict() == {"person": 70, "Bo": 1}
    [positive_label] = labels[labels["holds"]].itertuples()
    assert (positive_label.story, positive_label.constraint_text, positive_label.labeller) == (
        *list(rows[0].values())[1:3],
        "person",
    )
    assert set(labels.groupby(["writer", "condition"])["story_id"].nunique()) == {3}
    for row in labels.itertuples():
        check_probability = (
            1 if row.is_assigned else {"free": 6 / 14, "assigned": 2 / 10}[row.condition]
        )
        assert (row.story_probability, row.probability) == pytest.approx(
            (3 / row.valid_count, 3 / row.valid_count * check_probability)
        )
    unknown_check_path = extended_workspace.write("l.csv", "check,holds\nc00000000-1,yes")
    assert "not found in any sheet" in extended_workspace.run("import", unknown_check_path, code=1)


def test_exported_triples_contrast_same_and_different_writers(extended_workspace):
    extended_workspace.run("export", "s", "--format", "triples", "--count", "12")
    lines = (
        (extended_workspace.directory / "exports/s-triples.jsonl")
        .read_text(encoding="utf-8")
        .splitlines()
    )
    story_rows = extended_workspace.sql(
        "select text, writer, premise from stories where condition = 'free'"
    )
    metadata_by_text = {text: (writer, premise) for text, writer, premise in story_rows}
    used_texts = set()
    for row in (rows := [json.loads(line) for line in lines]):
        texts = row["anchor_text"], row["text_a"], row["text_b"]
        anchor, a, b = map(metadata_by_text.get, texts)
        assert a[1] == b[1] and a[0] != b[0] and row["text_a_is_closer"] == (a[0] == anchor[0])
        used_texts.update(texts)
    assert len(used_texts) == 36 and len({(r["writer"], r["text_a_is_closer"]) for r in rows}) == 4
    similarity_study_path = extended_workspace.write(
        "plots.toml", 'task = "similarity"\ndata = "exports/s-triples.jsonl"'
    )
    assert ": 12 requests" in extended_workspace.run("plan", similarity_study_path)


def test_simulated_study_rejects_imported_stories(extended_workspace):
    stories_path = extended_workspace.write("real.csv", "writer,story\nAda,A tale.")
    assert "is simulated" in extended_workspace.run("import", stories_path, "--study", "s", code=1)


def test_imported_bundle_reproduces_the_marts_and_sends_no_requests(extended_workspace, workspace):
    workspace.run("import", bundle_path := extended_workspace.directory / "exports/s.zip")
    zipfile.ZipFile(bundle_path).extractall(workspace.directory)
    assert "Collected 0 new" in workspace.run("collect", "study.toml")
    assert dump_marts(workspace) == dump_marts(extended_workspace)
