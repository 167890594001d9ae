"""The similarity task's implementation of the `Task` contract."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click
from duckdb import DuckDBPyConnection

from storyprobe.io.bundle_writer import BundleSpec
from storyprobe.io.exporting import Exporter
from storyprobe.tasks.base import Task
from storyprobe.tasks.similarity.config import SimilarityConfig
from storyprobe.tasks.similarity.methods import ASPECTS
from storyprobe.tasks.similarity.plan import SimilarityPlan
from storyprobe.tasks.similarity.predictions_importer import PredictionsImporter

if TYPE_CHECKING:
    from storyprobe_analysis.task import TaskAnalysis

TABLE_QUERIES = {
    "data": """with entries as (
                select content::json -> '$.triples[*]' as triples from documents
                where document_id in (select dataset_id from studies where study = $study)
            )
            select json_merge_patch(coalesce(entry -> 'columns', '{}'), json_object(
                'anchor_text', anchor.content, 'text_a', a.content, 'text_b', b.content,
                'text_a_is_closer', (entry ->> 'label') = 'A'
            )) as line
            from (select unnest(triples) as entry, generate_subscripts(triples, 1) as row_index
                from entries)
            left join documents as anchor on (entry ->> 'anchor_id') = anchor.document_id
            left join documents as a on (entry ->> 'a_id') = a.document_id
            left join documents as b on (entry ->> 'b_id') = b.document_id
            order by row_index""",
    "stories": """select any_value(content) as text
            from story_vectors left join documents on story_id = document_id
            where study = $study group by story_row order by story_row""",
}
INTEGRITY_QUERIES = {
    "a plan has no triples document": """from raw.plans
            inner join raw.documents using (document_id)
            where study = $study and kind != 'triples'""",
    "a story is missing from raw.documents": """from (
                select unnest(
                    (content ->> '$.triples[*].anchor_id') || (content ->> '$.triples[*].a_id')
                    || (content ->> '$.triples[*].b_id') || (content ->> '$.stories[*]')
                ) as story_id
                from raw.documents
                where document_id in (select document_id from raw.plans where study = $study)
            ) anti join raw.documents on story_id = document_id where story_id is not null""",
}
REQUIRED_KEYS = ["data", "methods", "swap", "vote.method", "vote.samples", "vote.min_agreement"]
REQUIRED_KEYS += ["gate.min_margin", *(f"gate.{aspect}_weight" for aspect in ASPECTS)]


@dataclass(frozen=True)
class SubmissionExporter(Exporter):
    file_name = "{}-semeval.zip"
    options = (
        click.Option(["--model"], help="For semeval: the model whose verdicts are submitted."),
        click.Option(["--method"], help="For semeval: the method whose verdicts are submitted."),
    )
    model: str | None
    method: str | None

    def write_file(self, db: DuckDBPyConnection, study: str, path: Path) -> str:
        from storyprobe_analysis.similarity.submission import write_submission

        return write_submission(db, study, path, model=self.model, method=self.method)


def load_analysis() -> TaskAnalysis:
    from storyprobe_analysis.similarity.task import ANALYSIS

    return ANALYSIS


SIMILARITY_TASK = Task(
    plan_class=SimilarityPlan,
    bundle=BundleSpec(SimilarityConfig, TABLE_QUERIES, REQUIRED_KEYS, INTEGRITY_QUERIES),
    load_analysis=load_analysis,
    importers={"predictions": PredictionsImporter},
    exporters={"semeval": SubmissionExporter},
)
