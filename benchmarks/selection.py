"""Every command on a simulated selection study, and the plain script beside it."""

import json
import sys
from pathlib import Path

import duckdb

from benchmarks.measure import BASELINES, STORYPROBE, Usage, measure_command
from storyprobe.io import catalog
from storyprobe.paths import PROJECT_DIRECTORY

IMPORTS = "import dbt.cli.main, great_expectations, statsmodels.genmod.generalized_linear_model"
QUERY = "select model, status, count(*) from runs group by all"


def write_study(directory: Path, scale: float, *, growth: float = 1) -> None:
    """The paper's design times `scale`, with responses of about 8 KB. Zero is a 30-run pilot."""
    if scale:
        # 1% more runs: each stage-2 replication is 1/490 of the paper's design.
        stage2 = round(160 * scale + 490 * scale * (growth - 1))
        design = f"replications = {round(30 * scale)}\nstage2_replications = {stage2}"
    else:
        design = 'conditions = ["2-2"]\ninstructions = ["basic"]\n'
        design += "replications = 15"
    models = "".join(f'[[models]]\nname = "simulated-{n}"\n' for n in range(6 if scale else 2))
    study = f'name = "bench"\n{design}\n[simulation]\nreason_words = 68\n{models}'
    (directory / "bench.toml").write_text(study)


def measure_common_commands(directory: Path) -> dict[str, Usage]:
    """The commands that all tasks share, on a study that has been run."""
    commands = {
        "--help": ["--help"],
        "plan": ["plan", "bench.toml"],
        "status": ["status"],
        "sql": ["sql", "select study, task from studies"],
    }
    start = [sys.executable, "-c", "import duckdb, click; from pydantic import BaseModel"]
    times = {"baseline: start Python": measure_command(directory, *start, repeats=3)}
    times |= {
        name: measure_command(directory, STORYPROBE, *args, repeats=3)
        for name, args in commands.items()
    }
    times["run, unchanged"] = measure_command(directory, STORYPROBE, "run", "bench.toml")
    return times | {"stats": measure_command(directory, STORYPROBE, "stats")}


def measure_pilot(directory: Path) -> dict[str, Usage]:
    # The first run after an install also parses the dbt project, so it is timed separately.
    for name in ("first", "later"):
        (directory / name).mkdir()
        write_study(directory / name, 0)
    cold = ["env", f"XDG_CACHE_HOME={directory}", STORYPROBE, "run", "bench.toml"]
    return {
        "run, first after installing": measure_command(directory / "first", *cold),
        "run": measure_command(directory / "later", *cold),
        "baseline: import the libraries": measure_command(
            directory, sys.executable, "-c", IMPORTS, repeats=3
        ),
    } | measure_common_commands(directory / "later")


def run_benchmark(directory: Path, scale: float) -> dict[str, Usage]:
    write_study(directory, scale)
    times = {"collect, simulated": measure_command(directory, STORYPROBE, "collect", "bench.toml")}
    times["run"] = measure_command(directory, STORYPROBE, "run", "bench.toml")
    times |= measure_common_commands(directory)
    if scale == 1:
        times |= _measure_other_commands(directory) | _measure_other_interfaces(directory)
    if scale <= 10:
        times |= _measure_plain_script(directory)

    write_study(directory, scale, growth=1.01)
    measure_command(directory, STORYPROBE, "collect", "bench.toml")
    times["build, 1% more"] = measure_command(directory, STORYPROBE, "build")
    incremental = _compute_checksums(directory)
    times["build, full refresh"] = measure_command(directory, STORYPROBE, "build", "--full-refresh")
    if _compute_checksums(directory) != incremental:
        raise SystemExit("The incremental and the full build gave different tables.")
    return times


def measure_variants(directory: Path) -> dict[str, Usage]:
    """Condition 2-2 of the paper, by default and at two other temperatures."""
    write_study(directory, 1)
    study = (directory / "bench.toml").read_text().replace("replications = 30", "replications = 0")
    variant_tables = (
        f'[[variants]]\nname = "t{t}"\nsettings.temperature = 0.{t}\n' for t in (3, 7)
    )
    (directory / "bench.toml").write_text(study + "".join(variant_tables))
    measure_command(directory, STORYPROBE, "collect", "bench.toml")
    compare = ["compare", "bench", "--models", "simulated-0", "simulated-1"]
    return {
        "run": measure_command(directory, STORYPROBE, "run", "bench.toml"),
        "compare": measure_command(directory, STORYPROBE, *compare),
    }


def _measure_other_commands(directory: Path) -> dict[str, Usage]:
    with duckdb.connect(directory / "warehouse.duckdb", read_only=True) as db:
        [(request_id,)] = db.execute("select max(run_id) from runs").fetchall()
    commands = {
        "validate": ["validate"],
        "report": ["report"],
        "show": ["show", request_id],
        "unmatched": ["unmatched", "bench"],
        "export, Parquet": ["export"],
        "export, bundle": ["export", "--format", "bundle"],
    }
    times = {name: measure_command(directory, STORYPROBE, *args) for name, args in commands.items()}
    (import_directory := directory / "elsewhere").mkdir()
    times["import"] = measure_command(
        import_directory, STORYPROBE, "import", "../exports/bench.zip"
    )
    return times | {
        "remove": measure_command(import_directory, STORYPROBE, "remove", "bench", "--yes")
    }


def _measure_other_interfaces(directory: Path) -> dict[str, Usage]:
    environment = ["env", f"STORYPROBE_DB={directory / 'warehouse.duckdb'}"]
    path_options = [f"--{name}-path={directory / name}" for name in ("target", "log")]
    project = [f"--{name}-dir={PROJECT_DIRECTORY}" for name in ("project", "profiles")]
    client = (
        f"import duckdb; duckdb.connect('warehouse.duckdb', True).execute('{QUERY}').fetchall()"
    )
    return {
        "make stats": measure_command(
            directory, *environment, "make", "-C", PROJECT_DIRECTORY, "stats"
        ),
        "dbt build, unchanged": measure_command(
            directory, *environment, STORYPROBE.with_name("dbt"), "build", *project, *path_options
        ),
        "plain DuckDB query": measure_command(directory, sys.executable, "-c", client, repeats=3),
    }


def _measure_plain_script(directory: Path) -> dict[str, Usage]:
    design = "run_id, model, instruction, condition, stage, replication"
    inputs = {
        "answers.jsonl": f"""select {design}, budget, body
            from raw.attempts join runs using (attempt_id)""",
        "library.parquet": "select constraint_id, element, category, text from constraints",
        "axes.parquet": "select constraint_id, category, axis, weight from constraint_axes",
    }
    with duckdb.connect(directory / "warehouse.duckdb", read_only=True) as db:
        for name, query in inputs.items():
            db.execute(f"copy ({query}) to '{directory / name}'")
        ratios = db.execute(
            "select element, rate_ratio from results.element_rates where estimand = 'averaged'"
        ).fetchall()
    script_usage = measure_command(directory, sys.executable, BASELINES / "plain_analysis.py")
    parsing = float((directory / "parsing_seconds").read_text())
    times = {
        "baseline: script": script_usage,
        "baseline: script, excluding parsing": script_usage + Usage(-parsing, -parsing, 0),
    }
    script_ratios = json.loads((directory / "element_rates.json").read_text())
    if any(abs(script_ratios[element] - ratio) > 1e-6 for element, ratio in ratios):
        raise SystemExit(f"The plain script found {script_ratios}; storyprobe found {ratios}.")
    return times


def _compute_checksums(directory: Path) -> dict[str, object]:
    with duckdb.connect(directory / "warehouse.duckdb", read_only=True) as db:
        return {
            name: db.execute(
                "select count(*), sum(hash(*columns(lambda c: c != 'build_id'))) from " + name
            ).fetchall()
            for name in catalog.list_tables(db)
            if name != "build_info"
        }
