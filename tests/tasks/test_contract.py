"""A task needs one directory per layer and one registry entry. tests/toy is a minimal task."""

import os
import re
import shutil
import subprocess
import sys

import yaml

from storyprobe.tasks.registry import TASKS
from tests.workspace import ROOT

STUDY_TOML = """task = "toy"
[[models]]
name = "ann"
[[models]]
name = "bob"
role = "editor"
"""
REGISTRY_FILES = "storyprobe/tasks/registry.py", "dbt_project.yml"
LAYER_DIRECTORIES = "storyprobe", "collectors", "analysis", "models", "dbt_project"


def test_task_with_three_steps_and_two_models_generates_report(workspace):
    source_root = workspace.directory / "tree"
    for name in (*LAYER_DIRECTORIES, "seeds"):
        shutil.copytree(ROOT / name, source_root / name)
    for name in ("dbt_project.yml", "profiles.yml"):
        shutil.copy(ROOT / name, source_root)
    toy_files = [file.relative_to(ROOT / "tests/toy") for file in (ROOT / "tests/toy").rglob("*.*")]
    assert toy_files and not any((source_root / file).exists() for file in toy_files)
    shutil.copytree(ROOT / "tests/toy", source_root, dirs_exist_ok=True)
    with (source_root / "storyprobe/tasks/registry.py").open("a") as registry_file:
        registry_file.write(
            "from storyprobe.tasks.toy.task import TOY_TASK\nTASKS['toy'] = TOY_TASK\n"
        )
    dbt_project_path = source_root / "dbt_project.yml"
    dbt_project_path.write_text(
        re.sub(r"similarity(?=[],])", "similarity, toy", dbt_project_path.read_text())
    )

    def run_cli(*arguments):
        python_path = os.pathsep.join(
            str(source_root / name) for name in ("", "collectors", "analysis")
        )
        process = subprocess.run(
            [sys.executable, "-m", "storyprobe", *arguments],
            cwd=workspace.directory,
            env=os.environ | {"PYTHONPATH": python_path, "XDG_CACHE_HOME": str(source_root)},
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    assert "Report: reports/toy.html" in run_cli("run", workspace.write("toy.toml", STUDY_TOML))
    assert workspace.sql(
        "select step, model, status, count(*) from calls group by all order by 1"
    ) == [
        ("draft", "ann", "valid", 3),
        ("edit", "bob", "valid", 3),
        ("sign", "ann", "valid", 3),
    ]
    expected_rows = [(f"ann: sign bob: edit ann: draft {n}",) for n in (1, 2, 3)]
    assert workspace.sql("select text from results.signed order by all") == expected_rows
    assert "Signed texts" in (workspace.directory / "reports/toy.html").read_text()


def test_python_and_dbt_register_the_same_tasks():
    assert yaml.safe_load((ROOT / "dbt_project.yml").read_text())["vars"]["tasks"] == list(TASKS)


def test_shared_files_do_not_reference_tasks():
    task_names = "|".join(TASKS)
    task_pattern = re.compile(
        rf"""["'./]({task_names})["'./]|\b({task_names})_(calls|documents)\b"""
    )
    shared_files = [
        file
        for layer in LAYER_DIRECTORIES
        for file in (ROOT / layer).rglob("*")
        if file.suffix in (".py", ".sql")
        and not set(file.relative_to(ROOT).with_suffix("").parts) & set(TASKS)
        and str(file.relative_to(ROOT)) not in REGISTRY_FILES
    ]
    assert len(shared_files) > 100
    assert [str(file) for file in shared_files if task_pattern.search(file.read_text())] == []
