"""Resolves a STUDY argument to a plan, or to studies in the warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import click
from duckdb import DuckDBPyConnection

from storyprobe.config.study import TaskConfig, read_study_file
from storyprobe.paths import get_warehouse_path, require_warehouse
from storyprobe.pipeline import freshness
from storyprobe.pipeline.build import open_current_marts
from storyprobe.tasks.base import TaskPlan
from storyprobe.tasks.registry import TASKS
from storyprobe_collectors.errors import UserError, suggest_closest
from storyprobe_collectors.storage import plans
from storyprobe_collectors.storage.journal import open_journal
from storyprobe_collectors.storage.sql import fetch_rows
from storyprobe_collectors.storage.warehouse import open_read_only


def is_study_file(argument: str) -> bool:
    return argument.lower().endswith(".toml")


def load_study(path: Path) -> TaskConfig:
    return read_study_file(path, {name: task.bundle.config_class for name, task in TASKS.items()})


def load_plan(path: Path) -> TaskPlan:
    study = load_study(path)
    plan = replace(TASKS[study.task].plan_class.create(study), path=path.resolve())
    warehouse_path = get_warehouse_path()
    with open_read_only(warehouse_path) if warehouse_path.exists() else nullcontext() as db:
        plan = plan.apply_stored_data(db)
    freshness.hash_plan(plan)  # Reads every template and input file, to fail early.
    for warning in plan.warnings:
        click.echo(warning, err=True)
    return plan


def resolve_study_name(argument: str) -> str:
    return load_study(Path(argument)).name if is_study_file(argument) else argument


def check_study_exists(db: DuckDBPyConnection, study: str, *, is_removed: bool = False) -> None:
    study_names = plans.list_studies(db, is_removed=is_removed)
    if study not in study_names:
        kind = "removed study" if is_removed else "study"
        hint = suggest_closest(study, study_names) if study_names else ""
        raise UserError(f"The warehouse has no {kind} named {study!r}. {hint}")


@contextmanager
def open_studies(
    argument: str | None, *, reload_files: bool = True
) -> Iterator[tuple[DuckDBPyConnection, dict[str, str]]]:
    """Open current marts, with the task of the study that `argument` names, or of every study.

    A study file's current settings, such as [analysis], take effect without collecting anything.
    """
    warehouse_path = require_warehouse()
    plan = load_plan(Path(argument)) if argument and is_study_file(argument) else None
    study = plan.study.name if plan else argument
    with open_read_only(warehouse_path) as db:
        study_names = plans.list_studies(db)
        if not study_names:
            raise UserError(f"{warehouse_path} has no studies yet. Run `storyprobe run STUDY`.")
        if study:
            check_study_exists(db, study)
    if plan:
        make_plan_current(plan, warehouse_path)
    elif reload_files:
        for name in [study] if study else study_names:
            _reload_study_file(name, warehouse_path)
    with open_current_marts(warehouse_path) as db:
        tasks = dict(fetch_rows(db, "select study, task from studies order by study"))
        yield db, {study: tasks[study]} if study else tasks


def make_plan_current(plan: TaskPlan, warehouse_path: Path) -> None:
    study = plan.study.name
    with open_read_only(warehouse_path) as db:
        is_current = plans.is_current_plan(db, plan, compare_sizes=False)
    if not is_current:
        with open_journal(warehouse_path, study) as journal, open_read_only(warehouse_path) as db:
            # An imported study's design comes from its rows, so a file sets only its analysis.
            if plans.is_imported_study(db, study):
                plans.update_definition(db, journal, study, plan.study.get_analysis_settings())
            else:
                plans.store_plan(db, journal, plan)
    freshness.record_study_file(plan, warehouse_path)


def _reload_study_file(study: str, warehouse_path: Path) -> None:
    """Apply edits to the file that a study was last read from, or print the resulting error."""
    if not (record := freshness.find_study_file(study, warehouse_path)):
        return
    study_path, plan_hash = record
    try:
        plan = load_plan(study_path)
        if plan.study.name == study and freshness.hash_plan(plan) != plan_hash:
            make_plan_current(plan, warehouse_path)
            click.echo(f"The files of {study} have changed; reloaded {study_path}.", err=True)
    except UserError as error:
        click.echo(f"{error}\nUsing {study} as it was last read from {study_path}.", err=True)
