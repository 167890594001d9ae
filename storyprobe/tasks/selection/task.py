"""The selection task's implementation of the `Task` contract."""

import json
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from storyprobe.io.bundle_writer import BundleSpec
from storyprobe.tasks.base import Task
from storyprobe.tasks.selection.answers_importer import AnswersImporter
from storyprobe.tasks.selection.config import SelectionConfig
from storyprobe.tasks.selection.plan import SelectionPlan
from storyprobe.tasks.selection.survey_importer import SurveyImporter
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.storage.sql import fetch_column

if TYPE_CHECKING:
    from storyprobe_analysis.task import TaskAnalysis

TABLE_QUERIES = {
    "rulings": """select unnest(from_json(
                definition -> '$.reading.rulings', '[{"text": "text", "constraint_id": "text"}]'
            ), recursive := true) from studies where study = $study""",
}
INTEGRITY_QUERIES = {
    "a plan has no library document": """from raw.plans inner join raw.documents using (document_id)
            where study = $study and kind != 'library'""",
    "a run has a non-numeric unit, or options that are not in its library": """from raw.requests
            inner join (
                select arm_id, json_array_length(content) as size from raw.arms
                left join raw.documents
                    on document_id = coalesce(factors ->> 'library', terms ->> 'the library')
                where study = $study
            ) using (arm_id)
            where not coalesce(
                regexp_full_match(unit, '[1-9][0-9]{0,8}') and list_unique(options) = len(options)
                and list_min(options) >= 1 and list_max(options) <= size,
                false
            )""",
}
REQUIRED_KEYS = ["analysis", "conditions", "instructions", "k", "k_per_element"]
PARSED_PICKS_QUERY = """select pick_number, constraint_id, match_method
from selections inner join runs using (run_id) where attempt_id = $attempt_id
union all
select pick_number, 'unmatched', text from unmatched_picks where attempt_id = $attempt_id
order by pick_number"""
LIBRARY_QUERY = """select content from studies inner join documents on document_id = library_id
where study = $study"""
VARIANT_LIBRARY_QUERY = """select content from arms
inner join documents on document_id = (factors ->> 'library')
where study = $study and is_planned and (factors ->> 'variant') = $variant limit 1"""


def attach_files(db: DuckDBPyConnection, definition: JsonObject) -> dict[str, str]:
    """Return a bundle's libraries and templates by path, and set those paths in `definition`."""
    files = {}
    study = definition["name"]
    covariates = definition["analysis"].pop("covariate_values", {})
    if definition.get("library"):
        definition["library"] = "library.jsonl"
        contents = fetch_column(db, LIBRARY_QUERY, study=study)
        files["library.jsonl"] = _format_library(contents, covariates)
    for variant_number, variant in enumerate(definition.get("variants", []), 1):
        # A variant name from an untrusted bundle would allow path traversal.
        directory = f"variants/{variant_number}"
        for name, text in variant.pop("prompt_files", {}).items():
            variant["prompts"] = f"{directory}/prompts"
            files[f"{directory}/prompts/{name}"] = text
        if variant["library"]:
            variant["library"] = f"{directory}/library.jsonl"
            contents = fetch_column(db, VARIANT_LIBRARY_QUERY, study=study, variant=variant["name"])
            files[variant["library"]] = _format_library(contents, {})
    return files


def _format_library(documents: list[str], covariates: JsonObject) -> str:
    items = [item for document in documents for item in json.loads(document)]
    for item in items:
        item |= {name: values[item["constraint_id"]] for name, values in covariates.items()}
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items)


def load_analysis() -> TaskAnalysis:
    from storyprobe_analysis.selection.task import ANALYSIS

    return ANALYSIS


SELECTION_TASK = Task(
    plan_class=SelectionPlan,
    bundle=BundleSpec(
        SelectionConfig, TABLE_QUERIES, REQUIRED_KEYS, INTEGRITY_QUERIES, attach_files
    ),
    load_analysis=load_analysis,
    importers={"answers": AnswersImporter, "survey": SurveyImporter},
    parsed_response_query=PARSED_PICKS_QUERY,
)
