import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.workspace import ROOT

# xdist schedules groups first, so this long test does not run last with the other workers idle.
pytestmark = pytest.mark.xdist_group("exchange")


def run_command(*command, cwd=None):
    environment = (
        os.environ | {"PYTHONPATH": ""} | ({"XDG_CACHE_HOME": str(cwd / "cache")} if cwd else {})
    )
    process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    uv_path, venv_directory = Path(sys.executable).with_name("uv"), tmp_path / "venv"
    run_command(uv_path, "build", "--wheel", "--out-dir", tmp_path, ROOT)
    run_command(uv_path, "venv", "--python", sys.executable, venv_directory)
    run_command(
        uv_path, "pip", "install", "--python", venv_directory, "--no-deps", *tmp_path.glob("*.whl")
    )
    # Reuse the dependencies. A plain .pth entry does not activate the editable install.
    [site_packages] = venv_directory.glob("lib/*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    module_path_script = "import storyprobe_collectors as c; print(c.__file__)"
    assert run_command(
        venv_directory / "bin/python", "-c", module_path_script, cwd=tmp_path
    ).startswith(str(venv_directory))

    executable_path = venv_directory / "bin/storyprobe"
    run_command(executable_path, "init", cwd=tmp_path)
    (tmp_path / "models/user_model.sql").write_text("select count(*) as n from {{ ref('runs') }}")
    assert "reports/demo.html" in run_command(
        executable_path, "run", "studies/demo.toml", cwd=tmp_path
    )
    assert (tmp_path / "reports/demo.html").stat().st_size < 5_000_000

    def query_rows(query):
        lines = run_command(
            executable_path, "sql", "--format", "csv", query, cwd=tmp_path
        ).splitlines()
        return [line.split(",") for line in lines[1:]]

    assert query_rows("select count(*) from runs where status != 'pending'") == [["8820"]]
    rate_ratios = query_rows(
        "select element, rate_ratio from results.element_rates where estimand = 'averaged'"
    )
    expected_rate_ratios = {"Event": 1, "Style": 1.67, "Character": 1.10, "Setting": 1.05}
    assert {element for element, _ in rate_ratios} == set(expected_rate_ratios)
    assert all(
        abs(float(rate_ratio) / expected_rate_ratios[element] - 1) < 0.035
        for element, rate_ratio in rate_ratios
    )

    # The directory is a dbt project. Both `run` and standalone dbt build the user's model.
    assert query_rows("from user_model") == [["8820"]]
    assert (tmp_path / "dbt_packages/storyprobe").resolve().is_relative_to(venv_directory)
    (tmp_path / "models/user_model.sql").write_text(
        "select count(*) as n from {{ ref('studies') }}"
    )
    dbt_command = venv_directory / "bin/python", "-c", "from dbt.cli.main import cli; cli()"
    run_command(*dbt_command, "build", "--select", "+user_model", cwd=tmp_path)
    assert query_rows("from user_model") == [["1"]]
