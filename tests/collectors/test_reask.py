from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.storage import warehouse
from storyprobe_collectors.storage.backlog import Backlog
from tests.collectors.helpers import write_study
from tests.servers import build_valid_selection


def test_resending_invalid_requests_is_opt_in_bounded_and_recorded(workspace, server):
    def build_response(call):
        is_first_attempt = (
            sum(earlier_call.prompt == call.prompt for earlier_call in server.calls) == 1
        )
        if "Style (50)" in call.prompt or ("Event (50)" in call.prompt and is_first_attempt):
            return "Prose."
        return build_valid_selection(call)

    server.respond = build_response
    study_path = write_study(workspace, server.format_model_table(), replications=1)
    workspace.run("collect", study_path)
    workspace.run("collect", study_path)
    assert len(server.calls) == 4
    workspace.run("collect", study_path, "--reask", 1)
    workspace.run("collect", study_path, "--reask", 1)
    assert len(server.calls) == 6
    runs = workspace.sql("select lower(offered_element), status, attempts from runs order by 1")
    assert runs == [
        ("character", "valid", 1),
        ("event", "valid", 2),
        ("setting", "valid", 1),
        ("style", "unparseable", 2),
    ]

    # A response count of 1 is stale: another collector has resent the request since.
    [(run_id,)] = workspace.sql("select run_id from runs where status != 'valid'")
    plan = load_plan(study_path)
    with warehouse.open_read_only(workspace.path) as db:
        backlogs = [Backlog(db, plan, {run_id: response_count}) for response_count in (1, 2)]
    assert [backlog.count_pending("openai-compatible") for backlog in backlogs] == [0, 1]
