"""The writing task's implementation of the `Task` contract."""

from typing import TYPE_CHECKING

from storyprobe.io.bundle_writer import BundleSpec
from storyprobe.tasks.base import Task
from storyprobe.tasks.writing.config import WritingConfig
from storyprobe.tasks.writing.labels_exporter import LabelsExporter
from storyprobe.tasks.writing.labels_importer import LabelsImporter
from storyprobe.tasks.writing.plan import WritingPlan
from storyprobe.tasks.writing.stories_importer import StoriesImporter
from storyprobe.tasks.writing.triples_exporter import TriplesExporter

if TYPE_CHECKING:
    from storyprobe_analysis.task import TaskAnalysis

TABLE_QUERIES = {
    "library": """select constraint_id, element, category, text, axes
            from constraints semi join (from studies where study = $study) using (library_id)
            order by ordinal""",
    "premises": """select unnest(content ->> '$[*]') as premise from documents
            where document_id in (
                select terms ->> 'the premises' from arms where study = $study and is_planned
            )""",
}
INTEGRITY_QUERIES = {
    "a plan has no library document": """from raw.plans inner join raw.documents using (document_id)
            where study = $study and kind != 'library'""",
    "a request's options are not distinct numbers of its library": """from raw.requests
            inner join (
                select arm_id, json_array_length(content) as constraint_count from raw.arms
                left join raw.documents on document_id = (terms ->> 'the library')
                where study = $study
            ) using (arm_id)
            where options is not null and not coalesce(
                list_unique(options) = len(options)
                and list_min(options) >= 1 and list_max(options) <= constraint_count,
                false
            )""",
    "a 'sheet' or 'labels' document is malformed": """from raw.documents
            where kind in ('sheet', 'labels') and $study is not null and try(
                (content ->> 'study') is not null and (kind = 'sheet' or (
                    (content ->> 'revision')::integer > 0 and (content ->> 'labeller') is not null
                )) and json_type(content, if(kind = 'sheet', 'rows', 'labels')) = 'ARRAY'
            ) is not true""",
}
REQUIRED_KEYS = ["replications", "checks_per_story", "checks_per_call", "opening_words"]


def load_analysis() -> TaskAnalysis:
    from storyprobe_analysis.writing.task import ANALYSIS

    return ANALYSIS


WRITING_TASK = Task(
    plan_class=WritingPlan,
    bundle=BundleSpec(WritingConfig, TABLE_QUERIES, REQUIRED_KEYS, INTEGRITY_QUERIES),
    load_analysis=load_analysis,
    importers={"stories": StoriesImporter, "labels": LabelsImporter},
    exporters={"labels": LabelsExporter, "triples": TriplesExporter},
)
