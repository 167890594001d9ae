"""Timing whole commands, child processes included."""

import math
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

STORYPROBE = Path(sys.executable).with_name("storyprobe")
BASELINES = Path(__file__).parent / "baselines"
# A child's peak memory starts at its parent's, so a small process does the launching.
TIMER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)"""


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    peak_mb: float

    def __add__(self, other: Usage) -> Usage:
        peak = max(self.peak_mb, other.peak_mb)
        return Usage(self.wall + other.wall, self.cpu + other.cpu, peak)

    def __str__(self) -> str:
        digits = 2 if self.wall < 1 else 1
        if math.isnan(self.cpu):
            return f"{self.wall:.{digits}f}"
        return f"{self.wall:.{digits}f} / {self.cpu:.{digits}f} / {self.peak_mb:,.0f}"


def measure_command(directory: Path, *command: object, repeats: int = 1) -> Usage:
    """Return the usage of the run with the median wall time."""
    runs = sorted(
        (_measure_once(directory, command) for _ in range(repeats)), key=lambda usage: usage.wall
    )
    usage = runs[len(runs) // 2]
    print(f"{directory.name}: {' '.join(map(str, command[1:]))[-70:]}: {usage}", file=sys.stderr)
    return usage


def _measure_once(directory: Path, command: tuple[object, ...]) -> Usage:
    environment = {name: value for name, value in os.environ.items() if name != "STORYPROBE_DB"}
    timed_command = [sys.executable, "-c", TIMER, *map(str, command)]
    process = subprocess.run(
        timed_command, cwd=directory, env=environment, capture_output=True, text=True
    )
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{process.stderr}")
    wall, cpu, peak = map(float, process.stdout.split())
    return Usage(wall, cpu, peak / (1024**2 if sys.platform == "darwin" else 1024))
