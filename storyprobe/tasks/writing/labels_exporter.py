"""Exports a blinded random sample of checks for manual labelling."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import click
from duckdb import DuckDBPyConnection

from storyprobe.io.exporting import Exporter
from storyprobe.tasks.writing.labels_importer import format_check_code
from storyprobe_analysis.text import escape_csv_cell
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import Document
from storyprobe_collectors.storage import plans
from storyprobe_collectors.storage.transaction import Transaction

DEFAULT_STORY_COUNT = 5
DEFAULT_CHECK_COUNT = 12
STORED_KEYS = ["story_id", "story_key", "constraint_id", "pool", "story_probability", "probability"]
# The strata are interleaved in random order, so that any prefix of the sheet is a random sample.
SAMPLE_QUERY = """
with sampled_stories as (
    select
        story_id, library_id, text, len(assigned) as n_assigned,
        row_number() over (stratum order by md5('sheet' || story_id)) as story_rank,
        count(*) over stratum as pool, least($story_count / pool, 1) as story_probability
    from stories
    where study = $study and status = 'valid'
    window stratum as (partition by writer, condition)
    qualify story_rank <= $story_count
)
select
    story_id, story_key, constraint_id, pool, story_probability,
    story_probability * if(is_assigned, 1, least(
        ($check_count - n_assigned) / (count(*) over (partition by story_id) - n_assigned), 1
    )) as probability,
    sampled_stories.text, constraints.text, n_assigned
from sampled_stories
inner join drawn_checks using (story_id)
inner join constraints using (library_id, constraint_id)
qualify draw <= $check_count
order by story_rank, md5('order' || story_id), md5(story_id || constraint_id)"""


@dataclass(frozen=True)
class LabelsExporter(Exporter):
    file_name = "{}-labels.csv"
    options = (
        click.Option(
            ["--stories"],
            type=click.IntRange(2),
            help=f"For labels: stories per writer and condition. Default: {DEFAULT_STORY_COUNT}.",
        ),
        click.Option(
            ["--checks"],
            type=click.IntRange(1),
            help=f"For labels: checks per story. Default: {DEFAULT_CHECK_COUNT}.",
        ),
    )
    stories: int | None
    checks: int | None

    def write_file(self, db: DuckDBPyConnection, study: str, path: Path) -> str:
        check_count = self.checks or DEFAULT_CHECK_COUNT
        story_count = self.stories or DEFAULT_STORY_COUNT
        parameters = {"study": study, "story_count": story_count, "check_count": check_count}
        rows = db.execute(SAMPLE_QUERY, parameters).fetchall()
        if not rows:
            raise UserError(f"Study {study} has no valid stories. Run `storyprobe run` first.")
        if not db.execute("from checks where study = ? limit 1", [study]).fetchall():
            raise UserError(f"{study} has no checks. Configure a judge, then run `storyprobe run`.")
        assigned_count = max(row[-1] for row in rows)
        if check_count <= assigned_count:
            raise UserError(f"--checks {check_count} must exceed {assigned_count} assigned checks.")
        records = [dict(zip(STORED_KEYS, row, strict=False)) for row in rows]
        sheet = Document("sheet", json.dumps({"study": study, "rows": records}))
        transaction = Transaction(db)
        plans.store_documents_and_arms(transaction, [sheet])
        transaction.flush()
        # Excel needs the byte-order mark to detect UTF-8.
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["check", "story", "constraint", "holds"])
            for row_number, (*_, story, constraint, _) in enumerate(rows, 1):
                texts = map(escape_csv_cell, (story, constraint))
                writer.writerow([format_check_code(sheet.id, row_number), *texts, ""])
        return (
            f"{len(rows):,} checks of {len({row[0] for row in rows}):,} stories. In row order,"
            " enter yes or no in the `holds` column, then run `storyprobe import` on the file."
        )
