"""Every command on a simulated similarity study."""

import json
import random
from pathlib import Path

from benchmarks.measure import STORYPROBE, Usage, measure_command
from benchmarks.selection import measure_common_commands
from storyprobe.paths import SEED_DIRECTORY

STUDY = """task = "similarity"
data = "triples.jsonl"
methods = ["verbose_scoring", "answer_review", "weak_gating"]
"""


def run_benchmark(directory: Path, triples: int) -> dict[str, Usage]:
    rng = random.Random(1)
    words = (SEED_DIRECTORY / "constraint_library.csv").read_text(encoding="utf-8").split()
    with (directory / "triples.jsonl").open("w") as file:
        for _ in range(triples):
            # 120 words is the mean length of a story in the task's data.
            row = {
                key: " ".join(rng.choices(words, k=120))
                for key in ("anchor_text", "text_a", "text_b")
            }
            print(json.dumps(row | {"text_a_is_closer": rng.random() < 0.5}), file=file)
    (directory / "bench.toml").write_text(STUDY)
    times = {
        "plan, first": measure_command(directory, STORYPROBE, "plan", "bench.toml"),
        "collect, simulated": measure_command(directory, STORYPROBE, "collect", "bench.toml"),
        "run": measure_command(directory, STORYPROBE, "run", "bench.toml"),
    }
    return times | measure_common_commands(directory)
