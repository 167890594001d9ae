"""The commands that apply only to similarity studies."""

import click

from storyprobe.io.catalog import format_study_heading
from storyprobe.pipeline.studies import open_studies
from storyprobe_collectors.errors import UserError


@click.command("tune-gate")
@click.argument("study", required=False)
def tune_gates(study: str | None) -> None:
    """Search the gate's weights and thresholds over stored responses. Sends no requests.

    Every labelled triple of STUDY requires a review, which the method answer_review provides.
    """
    from storyprobe_analysis.similarity.tuning_report import tune_and_describe_gates

    errors = []
    with open_studies(study) as (db, tasks):
        study_names = [name for name, task in tasks.items() if task == "similarity"]
        if not study_names:
            raise UserError(f'tune-gate requires a study with task = "similarity", got {tasks}.')
        for name in study_names:
            output_text, study_errors = tune_and_describe_gates(db, name)
            errors += study_errors
            if output_text:
                click.echo(f"{format_study_heading(db, name)}\n\n{output_text}\n")
    if errors:
        raise UserError("\n".join(errors))
