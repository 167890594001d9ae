"""The `storyprobe` command: arguments and printing."""

import io
import sys
from pkgutil import resolve_name
from typing import Any

import click
import duckdb

from storyprobe_analysis.errors import AnalysisError
from storyprobe_collectors.errors import UserError

# In the order that --help lists them. Only the module of the command that runs is imported.
COMMANDS = {
    "init": "project:init_project",
    "plan": "plan:show_plan",
    "collect": "collect:collect_responses",
    "status": "status:show_status",
    "build": "project:build_project",
    "validate": "analyze:validate_studies",
    "stats": "analyze:compute_statistics",
    "report": "analyze:write_reports",
    "run": "collect:run_pipeline",
    "sql": "sql:run_query",
    "bill": "status:record_bill",
    "compare": "analyze:compare_studies",
    "export": "exchange:export_studies",
    "gather": "shards:gather_results",
    "import": "exchange:import_files",
    "power": "selection:compute_power",
    "remove": "project:remove_study",
    "shard": "shards:export_shards",
    "show": "show:show_request",
    "tune-gate": "similarity:tune_gates",
    "unmatched": "selection:list_unmatched_picks",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(f"{__name__}.{COMMANDS[cmd_name]}") if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except duckdb.Error as error:
            raise click.ClickException(_describe_duckdb_error(error)) from error
        except (KeyboardInterrupt, RuntimeError) as error:
            # DuckDB reports Ctrl-C as this RuntimeError.
            if isinstance(error, RuntimeError) and str(error) != "Query interrupted":
                raise
            click.echo("\nInterrupted. Stored responses are intact.", err=True)
            ctx.exit(130)
        except (UserError, AnalysisError, OSError) as error:
            raise click.ClickException(str(error)) from error


def _describe_duckdb_error(error: duckdb.Error) -> str:
    message = str(error).lower()
    if isinstance(error, duckdb.OutOfMemoryException):
        return "DuckDB ran out of memory. Set a higher limit, such as STORYPROBE_MEMORY=8GB."
    if "corrupt" in message:
        return f"The warehouse is corrupt: {error}\nRestore a backup, or import bundles."
    if "no space" in message or "quota" in message:
        return f"The disk is full: {error}\nStored responses are intact. Free disk space and retry."
    return f"DuckDB failed: {error}"


@click.group(cls=LazyGroup)
@click.version_option(package_name="storyprobe")
def main() -> None:
    """Measure how language models handle stories.

    The warehouse is warehouse.duckdb in the working directory, or the file in STORYPROBE_DB.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
