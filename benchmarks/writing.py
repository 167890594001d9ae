"""Every command on a simulated writing study, with 40 checks a story."""

from pathlib import Path

from benchmarks.measure import STORYPROBE, Usage, measure_command
from benchmarks.selection import measure_common_commands

STUDY = """task = "writing"
replications = {}
checks_per_story = 40
checks_per_call = 20
[[models]]
name = "a"
[[models]]
name = "b"
[[models]]
name = "judge"
role = "judge"
[[models]]
name = "embedder"
role = "embedder"
"""


def run_benchmark(directory: Path, stories: int) -> dict[str, Usage]:
    # Two writers, in two conditions.
    (directory / "bench.toml").write_text(STUDY.format(stories // 4))
    times = {"run": measure_command(directory, STORYPROBE, "run", "bench.toml")}
    times |= measure_common_commands(directory)
    return times | {
        f"export, {kind}": measure_command(directory, STORYPROBE, "export", "--format", kind)
        for kind in ("labels", "triples")
    }
