"""`init`, `build` and `remove`."""

from pathlib import Path

import click

from storyprobe.dbt import user_project
from storyprobe.paths import get_warehouse_path, require_warehouse
from storyprobe.pipeline import build, studies
from storyprobe_collectors.storage.journal import open_journal
from storyprobe_collectors.storage.plans import update_definition
from storyprobe_collectors.storage.warehouse import open_read_only


@click.command("init")
def init_project() -> None:
    """Make the working directory a dbt project, with example studies in ./studies."""
    for path, content in user_project.list_initial_files().items():
        if path.exists():
            click.echo(f"Skipped {path}: the file exists")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            click.echo(f"Wrote {path}")
    Path("models").mkdir(exist_ok=True)
    user_project.link_built_in_package()
    click.echo("Next: storyprobe run studies/demo.toml")


@click.command("build")
@click.option("--full-refresh", is_flag=True, help="Reparse all responses, not only new ones.")
def build_project(full_refresh: bool) -> None:
    """Build the marts from the raw responses, with dbt."""
    warehouse_path = get_warehouse_path()
    build.build_marts(warehouse_path, full_refresh=full_refresh)
    build.build_user_models(warehouse_path)
    click.echo("The marts are up to date.")


@click.command("remove")
@click.argument("study")
@click.option("--yes", "-y", "assumes_yes", is_flag=True, help="Do not ask for confirmation.")
@click.option("--undo", is_flag=True, help="Restore a removed study.")
def remove_study(study: str, assumes_yes: bool, undo: bool) -> None:
    """Remove STUDY from every table and command. Its responses and spending stay in raw."""
    from storyprobe_analysis.results import list_result_tables

    path = require_warehouse()
    name = studies.resolve_study_name(study)
    with open_read_only(path) as db:
        studies.check_study_exists(db, name, is_removed=undo)
    if not (assumes_yes or undo):
        click.confirm(f"Remove {name} from every table? No response is deleted.", abort=True)
    with open_journal(path, name) as journal, open_read_only(path) as db:
        update_definition(db, journal, name, {"removed": None if undo else True})
    with build.open_current_marts(path) as db:
        for table in list_result_tables(db):
            db.execute(f"delete from results.{table} where study = ?", [name])
    build.build_user_models(path)
    if undo:
        click.echo(f"Restored {name}. `storyprobe stats {name}` recomputes the results.")
    else:
        click.echo(f"Removed {name}. `storyprobe remove {name} --undo` restores it.")
