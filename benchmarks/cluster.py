"""Exports a study of the paper's size as shards, and gathers their results."""

import json
import re
from pathlib import Path

from benchmarks.measure import STORYPROBE, Usage, measure_command

STUDY = """conditions = ["2-2"]
replications = 2940
[[models]]
name = "worker"
provider = "openai-compatible"
model = "benchmark"
base_url = "http://127.0.0.1:8000/v1"
"""


def run_benchmark(directory: Path) -> dict[str, Usage]:
    (directory / "bench.toml").write_text(STUDY)
    times = {"shard": measure_command(directory, STORYPROBE, "shard", "bench.toml")}
    results = [_write_result_file(shard) for shard in list(directory.glob("shards/*/*/*.jsonl"))]
    return times | {
        "gather": measure_command(directory, STORYPROBE, "gather", "bench.toml", *results)
    }


def _write_result_file(shard: Path) -> Path:
    with shard.open() as lines, shard.with_suffix(".out").open("w") as output_file:
        for item in map(json.loads, lines):
            offered = re.findall(r"^- (.*)", item["body"]["messages"][-1]["content"], re.M)
            picks = [{"constraint": text, "reason": text * 3} for text in offered[-20:]]
            choice = {"message": {"content": json.dumps(picks)}, "finish_reason": "stop"}
            response = {"status_code": 200, "body": {"choices": [choice]}}
            print(
                json.dumps({"custom_id": item["custom_id"], "response": response}), file=output_file
            )
    return shard.with_suffix(".out")
