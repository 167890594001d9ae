"""A simulated study's dependent steps, with --reask and with edits to its gate and data."""

import json

import pytest

from storyprobe.dbt import server
from storyprobe.pipeline import run
from storyprobe.pipeline.collect import CollectOptions, collect_plan
from storyprobe.pipeline.dependent_steps import preview_dependents
from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.storage import warehouse
from tests.tasks.similarity.helpers import build_scoring_response, build_triple, make_plan
from tests.workspace import Workspace

pytestmark = pytest.mark.xdist_group("judge_dependent_steps")

SETTINGS = 'methods = ["weak_gating", "abstract"]\n[simulation]\nbad_share = 0.15\n'
ROWS = [build_triple(n, n % 2 == 0) for n in range(30)]
ATTEMPT_COUNT_QUERY = "select count(*) from raw.attempts"


def collect_all_steps(workspace, plan, monkeypatch, retry_count=0):
    monkeypatch.chdir(workspace.directory)
    run._collect_all_steps(plan, workspace.path, CollectOptions(reask=retry_count))


@pytest.fixture(scope="module")
def collected_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("dependent_steps"))
    make_plan(workspace, "s", ROWS, SETTINGS, models="")
    assert "Still to send: the reviews and judgments" in workspace.run("collect", "s.toml")
    assert "Still to send" not in workspace.run("collect", "s.toml")
    with pytest.MonkeyPatch.context() as monkeypatch:
        collect_all_steps(
            workspace, load_plan(workspace.directory / "s.toml"), monkeypatch, retry_count=1
        )
    workspace.run("stats", "s.toml")
    return workspace


def test_only_weak_triples_are_reviewed_and_none_is_pending(collected_workspace):
    [(weak_count, routed_count)] = collected_workspace.sql(
        "select sum(is_weak), sum(is_routed) from judgments where method = 'weak_gating'"
    )
    assert 0 < weak_count == routed_count < len(ROWS)
    assert collected_workspace.sql("select count(*) from judge_calls where step = 'review'") == [
        (weak_count,)
    ]
    assert not collected_workspace.sql("from judgments where status like '%pending'")
    assert not collected_workspace.sql("from judge_calls where not is_planned or answers = 0")


def test_review_stores_its_parent_attempt_and_evidence(collected_workspace):
    review_rows = collected_workspace.sql(
        """select requests.inputs, parent.fields, parent.attempt_id = requests.parent_attempt_id,
            calls.answer_number
        from judge_scores as scores
        join raw.requests as requests on scores.review_request_id = requests.request_id
        join judge_answers as parent on scores.attempt_id = parent.attempt_id
        join judge_calls as calls on scores.request_id = calls.request_id"""
    )
    for inputs_json, fields_json, is_parent, _ in review_rows:
        evidence = json.loads(inputs_json)["evidence"]
        assert list(json.loads(fields_json)) == list(json.loads(build_scoring_response()))
        assert (
            is_parent
            and len(evidence) == 20
            and evidence.items() <= json.loads(fields_json).items()
        )
    assert {answer_number for *_, answer_number in review_rows} == {1, 2}


def test_finished_study_requires_no_requests_and_no_build(collected_workspace, monkeypatch):
    monkeypatch.setattr(server, "run_dbt", pytest.fail)
    plan = load_plan(collected_workspace.directory / "s.toml")
    initial_attempt_count = collected_workspace.sql(ATTEMPT_COUNT_QUERY)
    with warehouse.open_read_only(collected_workspace.path) as db:
        previewed_plan = preview_dependents(db, plan)
    assert {previewed_plan.estimate_dependent_requests(arm) for arm in plan.arms} == {(0, 0, 0)}
    collect_all_steps(collected_workspace, plan, monkeypatch)
    collected_workspace.run("stats", "s.toml")
    assert collected_workspace.sql(ATTEMPT_COUNT_QUERY) == initial_attempt_count


def test_higher_min_margin_on_reordered_rows_sends_only_new_reviews(
    collected_workspace, monkeypatch
):
    query = "select closer from judgments where method = 'abstract' order by triple_row"
    verdicts = collected_workspace.sql(query)
    [(initial_attempt_count,)] = collected_workspace.sql(ATTEMPT_COUNT_QUERY)
    [(strong_count,)] = collected_workspace.sql(
        "select count(*) from judge_scores where not is_weak"
    )
    plan = make_plan(
        collected_workspace, "s", ROWS[::-1], SETTINGS + "[gate]\nmin_margin = 1", models=""
    )
    collect_all_steps(collected_workspace, plan, monkeypatch)
    assert collected_workspace.sql(ATTEMPT_COUNT_QUERY) == [(initial_attempt_count + strong_count,)]
    assert collected_workspace.sql(query) == verdicts[::-1]


def test_selection_study_is_collected_once_without_a_build(workspace, monkeypatch):
    collection_results = []

    def record_collection(*arguments):
        collection_results.append(collect_plan(*arguments))
        return collection_results[-1]

    monkeypatch.setattr(run, "collect_plan", record_collection)
    monkeypatch.setattr(server, "run_dbt", pytest.fail)
    plan = load_plan(workspace.write("s.toml", 'conditions = ["2-2"]\nreplications = 1'))
    collect_all_steps(workspace, plan, monkeypatch)
    assert [result.response_count for result in collection_results] == [3]
