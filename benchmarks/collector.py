"""The collector against a loopback server, and the bare script beside it."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import BASELINES, STORYPROBE, Usage, measure_command
from storyprobe.paths import PROJECT_DIRECTORY, SEED_DIRECTORY

REQUEST_COUNT, CONCURRENCY, LATENCY_SECONDS = 8820, 64, 0.2


def run_benchmark(directory: Path) -> dict[str, Usage]:
    script = [sys.executable, BASELINES / "bare_collector.py"]
    with _start_server(0) as url:
        times = {
            "baseline: bare script": measure_command(
                directory, *script, url, SEED_DIRECTORY / "constraint_library.csv", REQUEST_COUNT
            ),
            "collect": _measure_collection(directory / "once", url, REQUEST_COUNT),
            "collect, OpenAI's SDK": _measure_collection(
                directory / "sdk", url, REQUEST_COUNT, "openai"
            ),
        }
    with _start_server(LATENCY_SECONDS) as url:
        return times | {
            "collect, 200 ms latency": _measure_collection(directory / "slow", url, REQUEST_COUNT)
        }


def _measure_collection(
    directory: Path, url: str, request_count: int, provider: str = "openai-compatible"
) -> Usage:
    directory.mkdir()
    (directory / "bench.toml").write_text(
        f"""conditions = ["2-2"]
        replications = {request_count // 3}
        [[models]]
        name = "loopback"
        provider = "{provider}"
        model = "benchmark"
        base_url = "{url}"
        concurrency = {CONCURRENCY}"""
    )
    return measure_command(directory, STORYPROBE, "collect", "bench.toml")


@contextmanager
def _start_server(latency: float) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "benchmarks.server", str(port), str(latency)]
    with subprocess.Popen(command, cwd=PROJECT_DIRECTORY, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()  # It prints a line once it listens.
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()
