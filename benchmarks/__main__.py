"""Times every command and its baseline, for docs/development/performance.md."""

import math
import os
import platform
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import cluster, collector, selection, similarity, writing
from benchmarks.measure import Usage


def _measure_local_model(directory: Path) -> dict[str, Usage]:
    from benchmarks import local

    return {
        f"{prefix}{workload}": Usage(seconds, math.nan, math.nan)
        for workload, pair in local.run_benchmark(directory).items()
        for prefix, seconds in zip(("baseline: generate, ", "transformers, "), pair, strict=True)
    }


PARTS = {
    "pilot": selection.measure_pilot,
    "paper": partial(selection.run_benchmark, scale=1),
    "x10": partial(selection.run_benchmark, scale=10),
    "x100": partial(selection.run_benchmark, scale=100),
    "variants": selection.measure_variants,
    "shards": cluster.run_benchmark,
    "40000-triples": partial(similarity.run_benchmark, triples=40_000),
    "1000-stories": partial(writing.run_benchmark, stories=1_000),
    "10000-stories": partial(writing.run_benchmark, stories=10_000),
    "loopback": collector.run_benchmark,
    "local": _measure_local_model,
}
ANALYSIS = "baseline: script, excluding parsing"
# A label, and the part and command of the numerator and of the denominator.
RATIOS = [
    ("Plain script ÷ `run`, paper", "paper/baseline: script", "paper/run"),
    ("Plain script ÷ `run`, x10", "x10/baseline: script", "x10/run"),
    ("Its analysis ÷ `stats`, paper", f"paper/{ANALYSIS}", "paper/stats"),
    ("Its analysis ÷ `stats`, x10", f"x10/{ANALYSIS}", "x10/stats"),
    ("Bare script ÷ `collect`", "loopback/baseline: bare script", "loopback/collect"),
    *(
        (
            f"Batched `generate` ÷ `transformers`, {workload}",
            f"local/baseline: generate, {workload}",
            f"local/transformers, {workload}",
        )
        for workload in ("selection", "stories")
    ),
]


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    """Run PARTS, or all of them but x100."""
    usages: dict[str, Usage] = {}
    for part in parts or [part for part in PARTS if part != "x100"]:
        with TemporaryDirectory(prefix=f"{part}-") as directory:
            part_usages = PARTS[part](Path(directory))
        usages |= {f"{part}/{name}": usage for name, usage in part_usages.items()}
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    ratio_rows = [
        [label, f"{usages[numerator].wall / usages[denominator].wall:.3g}"]
        for label, numerator, denominator in RATIOS
        if numerator in usages and denominator in usages
    ]
    _print_table(["Comparison", "Ratio of wall times"], ratio_rows)
    _print_table(
        ["Part", "Command", "Wall s / CPU s / peak MB"],
        [[*name.split("/"), str(usage)] for name, usage in usages.items()],
    )


def _print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


main()
