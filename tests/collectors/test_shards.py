"""`shard` and `gather`, with a mock of `vllm run-batch`."""

import json
import random
import zlib
from pathlib import Path

import pytest

from tests.collectors.helpers import format_paid_model_table, get_response_histogram, write_study
from tests.servers import Call, ModelResponse, build_valid_selection
from tests.tasks.similarity.helpers import (
    STRONG,
    WEAK,
    build_review_response,
    build_scoring_response,
    build_triple,
    make_plan,
)


def respond_by_prompt(call):
    """Return a response that depends only on the prompt."""
    if "response_format" not in call.body:
        return build_valid_selection(call)
    parity = zlib.crc32(call.prompt.encode()) % 2
    if "why" in call.body["response_format"]["json_schema"]["schema"]["properties"]:
        return build_review_response("ab"[parity])
    return (
        "Prose."
        if "anchor 0." in call.prompt
        else build_scoring_response("a", [STRONG, WEAK][parity])
    )


def run_mock_batch(shard_path, rejected_count=0):
    """Write a shard's results in vLLM's format, shuffled, and return the file's path."""
    results = []
    for index, line in enumerate(shard_path.read_text().splitlines()):
        item = json.loads(line)
        assert set(item) == {"custom_id", "method", "url", "body"}
        assert (item["method"], item["url"]) == ("POST", "/v1/chat/completions")
        call = Call("openai", item["body"]["model"], item["body"], {})
        status, body, error = 200, ModelResponse(respond_by_prompt(call)).build_body(call), None
        if index < rejected_count:
            status, body, error = 400, None, {"error": {"message": "Too long.", "code": 400}}
        response = {"status_code": status, "request_id": "vllm-batch-1", "body": body}
        result = {"id": "vllm-1", "custom_id": item["custom_id"], "response": response}
        results.append(json.dumps(result | {"error": error}) + "\n")
    random.Random(0).shuffle(results)
    result_path = Path(f"{shard_path}.out")
    result_path.write_text("".join(results))
    return result_path


def list_shards(workspace, directory):
    return sorted((workspace.directory / "shards" / directory).glob("*.jsonl"))


def test_shards_and_direct_requests_yield_identical_marts(workspace, server):
    server.respond = respond_by_prompt
    triples = [build_triple(index, index % 2 == 0) for index in range(5)]
    for name in ("direct", "s"):
        make_plan(
            workspace,
            name,
            triples,
            'methods = ["answer_review"]',
            server.format_model_table(name="m"),
        )
    workspace.run("collect", "direct.toml")
    assert "m: 5 requests in shards/s/m-1, files 0-2" in workspace.run(
        "shard", "s.toml", "--size", 2
    )
    first_result_paths = [
        run_mock_batch(shard_path) for shard_path in reversed(list_shards(workspace, "s/m-1"))
    ]
    assert "m: 4 dependent requests" in workspace.run("gather", "s.toml", *first_result_paths)
    workspace.run("shard", "s.toml")
    workspace.run("collect", "direct.toml")
    second_result_paths = [
        run_mock_batch(shard_path) for shard_path in list_shards(workspace, "s/m-2")
    ]
    assert "Every request has a response" in workspace.run(
        "gather", "s.toml", *second_result_paths, *first_result_paths
    )
    workspace.run("build")

    shard_bodies = []
    for directory in ("s/m-1", "s/m-2"):
        lines = (
            line
            for file in list_shards(workspace, directory)
            for line in file.read_text().splitlines()
        )
        shard_bodies += [json.loads(line)["body"] for line in lines]
    assert sorted(map(json.dumps, shard_bodies)) == sorted(
        json.dumps(call.body) for call in server.calls
    )
    for mart_name, min_row_count in {
        "judgments": 5,
        "judge_scores": 5,
        "calls": 9,
        "attempts": 9,
    }.items():
        # Exclude ids, timestamps, and the columns that identify the study or the transport.
        columns = (
            "columns(lambda c: not regexp_matches(c, '_ids?$|_at$|^(study|endpoint|is_batch)$'))"
        )
        direct_rows, sharded_rows = (
            workspace.sql(f"select {columns} from {mart_name} where study = '{name}' order by all")
            for name in ("direct", "s")
        )
        assert len(direct_rows) >= min_row_count
        assert sharded_rows == direct_rows


@pytest.fixture
def shard_paths(workspace, server):
    """The paths of two shards with four requests each."""
    write_study(workspace, server.format_model_table(name="../m"))
    workspace.run("shard", "s.toml", "--size", 4)
    return list_shards(workspace, "s/m-1")


def test_missing_results_are_reported_and_sharded_again(workspace, shard_paths):
    partial_result_path = run_mock_batch(shard_paths[0], rejected_count=1)
    for _ in range(2):
        output = workspace.run("gather", "s.toml", partial_result_path)
        assert "1 failed (rejected)" in output
        assert "Too long." in output
        assert "5 requests have no response" in output
        assert workspace.sql("select count(*) from raw.attempts") == [(4,)]
    assert "5 requests in shards/s/m-2" in workspace.run("shard", "s.toml")

    # Both the original job and its replacement return results for the second shard.
    result_paths = run_mock_batch(shard_paths[1]), run_mock_batch(*list_shards(workspace, "s/m-2"))
    assert "4 already stored" in workspace.run("gather", "s.toml", *result_paths)
    assert get_response_histogram(workspace) == {1: 8}


def test_invalid_result_file_is_rejected_atomically(workspace, shard_paths):
    valid_result_path = run_mock_batch(shard_paths[0])
    text = run_mock_batch(shard_paths[1]).read_text()
    unknown_id_line = json.dumps(json.loads(text.splitlines()[0]) | {"custom_id": f"{'0' * 16}-1"})
    content_by_error = {
        "line 4: not valid JSON": text[:-20],
        "line 5: custom_id does not belong to study 's'": text + unknown_id_line,
        "line 5: custom_id is missing": text + "[1]",
        "line 1: response.status_code": shard_paths[1].read_text(),
        "the file is empty": "\n",
    }
    result_paths = [
        workspace.write(f"{index}.out", content)
        for index, content in enumerate(content_by_error.values())
    ]
    output = workspace.run("gather", "s.toml", *result_paths, valid_result_path, code=1)
    assert [error for error in content_by_error if error not in output] == []
    assert workspace.sql("select count(*) from raw.attempts") == [(4,)]


def test_paid_model_cannot_be_sharded(workspace, server):
    write_study(workspace, format_paid_model_table(server))
    assert "Shards are for free models" in workspace.run("shard", "s.toml", code=1)
