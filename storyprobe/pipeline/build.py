"""Builds the marts, and the user's dbt models, when they are stale."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from duckdb import DuckDBPyConnection

from storyprobe.dbt import server, user_project
from storyprobe.paths import PROJECT_DIRECTORY
from storyprobe.pipeline import freshness
from storyprobe.tasks.registry import TASKS
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage import raw, warehouse
from storyprobe_collectors.storage.sql import fetch_column

# A second thread overlaps dbt's overhead with queries, but uses too much memory above this count.
MAX_ROWS_FOR_TWO_THREADS = 50_000


def build_marts(
    warehouse_path: Path, *, include_all: bool = False, full_refresh: bool = False
) -> None:
    """Unless `include_all` is set, skip tasks with no study, and reusable views and seeds."""
    with warehouse.open_read_write(warehouse_path) as db:
        built_rules_hash = freshness.read_build_info(db).get("rules")
        has_same_rules = built_rules_hash == freshness.hash_parsing_rules(db)
        used_tasks = fetch_column(db, "select distinct task from raw.plans")
        thread_count = 2 if raw.count_rows(db) < MAX_ROWS_FOR_TWO_THREADS else 1
    click.echo("Building the marts...", err=True)
    # dbt's tests check the code, and run only in `dbt build`. `validate` checks the data.
    exclusions = ["resource_type:test", "resource_type:unit_test"]
    if used_tasks and not include_all:
        exclusions += [f"path:models/{task}" for task in TASKS if task not in used_tasks]
    if has_same_rules and not (include_all or full_refresh):
        exclusions += ["config.materialized:view", "resource_type:seed"]
    options = [f"--threads={thread_count}", *(["--full-refresh"] if full_refresh else [])]
    _run_build([*options, "--exclude", *exclusions], PROJECT_DIRECTORY, warehouse_path)


def build_user_models(warehouse_path: Path) -> None:
    source_paths = user_project.list_source_files() if user_project.link_built_in_package() else []
    if not source_paths:
        return
    user_version = freshness.hash_files([*source_paths, Path("dbt_project.yml")], str(Path.cwd()))
    with warehouse.connect(warehouse_path) as db:
        build_info = freshness.read_build_info(db)
    code_version = user_version + freshness.hash_dbt_project()
    if build_info.get("own_models") == f"{code_version} {build_info.get('raw_rows')}":
        return
    # Edited models may refer to the marts of a task that has no study.
    if not build_info.get("own_models", "").startswith(code_version):
        build_marts(warehouse_path, include_all=True)
    _run_build(["--exclude", "package:storyprobe"], Path.cwd(), warehouse_path, user_version)
    with warehouse.connect(warehouse_path) as db:
        db.execute(f"update build_info set own_models = concat('{code_version} ', raw_rows)")


@contextmanager
def open_current_marts(warehouse_path: Path) -> Iterator[DuckDBPyConnection]:
    """Open marts, for writing, that include every response stored before this call."""
    with warehouse.open_read_write(warehouse_path) as db:
        raw_row_count = raw.count_rows(db)
        if freshness.are_marts_current(db, raw_row_count):
            yield db
            return
    build_marts(warehouse_path)
    with warehouse.open_read_write(warehouse_path) as db:
        if not freshness.are_marts_current(db, raw_row_count):
            raise UserError(f"{warehouse_path}: marts are stale after dbt. Run `storyprobe build`.")
        yield db


def update_marts(warehouse_path: Path) -> None:
    with open_current_marts(warehouse_path):
        pass


def _run_build(options: list[str], project: Path, path: Path, user_version: str = "") -> None:
    version = user_version + freshness.hash_dbt_project()
    if error := server.run_dbt(["build", *options], project, path, version):
        raise UserError(f"{error} No response was changed.")
