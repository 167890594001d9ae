"""`import` and `export`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import click

from storyprobe.io.bundle_reader import BundleImporter
from storyprobe.io.bundle_writer import BundleExporter
from storyprobe.io.exporting import Exporter
from storyprobe.io.importing import Importer, ImportJob
from storyprobe.io.table_export import COPY_OPTIONS, export_tables
from storyprobe.paths import get_warehouse_path
from storyprobe.pipeline import freshness, studies
from storyprobe.tasks.registry import TASKS
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage.plans import get_current_plan
from storyprobe_collectors.storage.transaction import open_transaction

IMPORTERS = {name: cls for task in TASKS.values() for name, cls in task.importers.items()}
EXPORTERS = {name: cls for task in TASKS.values() for name, cls in task.exporters.items()}


def _list_options(classes: Iterable[type[Importer | Exporter]]) -> list[click.Parameter]:
    return list({option.name: option for cls in classes for option in cls.options}.values())


def _select_options(
    format_name: str, accepted_options: Sequence[click.Option], values: dict[str, object]
) -> dict[str, object]:
    """Return the `values` of `accepted_options`. Raise UserError if any other option is set."""
    selected_values = {str(option.name): values[str(option.name)] for option in accepted_options}
    for name, value in values.items():
        if value and name not in selected_values:
            raise UserError(f"--{name} does not apply to {format_name}.")
    return selected_values


@click.command("import", params=_list_options(IMPORTERS.values()))
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--study", help="The study's name (default: the file's), or its study file.")
@click.option(
    "--as",
    "kind",
    type=click.Choice([*IMPORTERS, "bundle"]),
    help="The content type of FILES. Default: detected from the columns.",
)
def import_files(files: list[Path], study: str | None, kind: str | None, **options: object) -> None:
    """Import bundles (.zip), or externally collected data. The import is idempotent."""
    config = studies.load_study(Path(study)) if study and studies.is_study_file(study) else None
    for path in files:
        with open_transaction(get_warehouse_path()) as transaction:
            job = ImportJob(path, transaction, config.name if config else study, config)
            importer = _create_importer(kind or _detect_kind(job), options)
            summary = importer.import_file(_add_config(job) if importer.rereads_study_file else job)
        click.echo(f"{path}: {summary}")


def _detect_kind(job: ImportJob) -> str:
    """Return the name of the importer that matches `job.path`, or else of the first importer."""
    study = job.config or get_current_plan(job.transaction.db, job.study_name or "")
    importers = dict(TASKS[study.task].importers if study else IMPORTERS)
    importers["bundle"] = BundleImporter
    matching_kinds = (kind for kind, cls in importers.items() if cls.matches_file(job.path))
    return next(matching_kinds, next(iter(importers)))


def _create_importer(kind: str, options: dict[str, object]) -> Importer:
    if kind == "bundle":
        _select_options(kind, (), options)
        return BundleImporter({name: task.bundle for name, task in TASKS.items()})
    return IMPORTERS[kind](**_select_options(kind, IMPORTERS[kind].options, options))


def _add_config(job: ImportJob) -> ImportJob:
    file_record = freshness.find_study_file(job.study_name or "", get_warehouse_path())
    config = studies.load_study(file_record[0]) if file_record and not job.config else None
    return replace(job, config=config) if config and config.name == job.study_name else job


@click.command("export", params=_list_options(EXPORTERS.values()))
@click.argument("study", required=False)
@click.option(
    "--format",
    "export_format",
    type=click.Choice([*COPY_OPTIONS, "bundle", *EXPORTERS]),
    default="parquet",
    help="The export format.",
)
@click.option(
    "--out",
    "output_path",
    type=click.Path(path_type=Path),
    help="A directory or a file. Default: ./exports.",
)
def export_studies(
    study: str | None, export_format: str, output_path: Path | None, **options: object
) -> None:
    """Export STUDY's tables, a replication bundle, or a file format of its task."""
    from storyprobe.pipeline.analysis import StudyAnalysis

    accepted_options = EXPORTERS[export_format].options if export_format in EXPORTERS else ()
    options = _select_options(export_format, accepted_options, options)
    with studies.open_studies(study) as (db, tasks):
        if len(tasks) > 1 and (output_path or export_format in EXPORTERS):
            raise UserError(f"This export requires STUDY, one of: {', '.join(tasks)}.")
        for name, task in tasks.items():
            if export_format in COPY_OPTIONS:
                _ = StudyAnalysis(db, name, task).results  # Recomputes and stores the results.
                directory = output_path or Path("exports", name)
                table_count = export_tables(db, name, directory, export_format)
                click.echo(f"Wrote {table_count} tables to {directory}")
            elif export_format == "bundle":
                click.echo(BundleExporter(TASKS[task].bundle).export_study(db, name, output_path))
            elif export_format in TASKS[task].exporters:
                click.echo(EXPORTERS[export_format](**options).export_study(db, name, output_path))
            else:
                raise UserError(f"{name} is a {task} study, which has no {export_format} export.")
