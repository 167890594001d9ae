"""Loads and validates the selection study that a writing study's `preferences` references."""

from duckdb import DuckDBPyConnection

from storyprobe.io.library import load_library
from storyprobe.tasks.selection.config import SelectionConfig
from storyprobe.tasks.writing.config import WritingConfig
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.storage import plans


def load_linked_study(
    study: WritingConfig, library_id: str, db: DuckDBPyConnection | None
) -> SelectionConfig | None:
    """Load the `preferences` study from its file or the warehouse. Raise if it is incompatible."""
    if linked_study := study.read_preferences_file():
        linked_library_id = load_library(linked_study.library).to_document().id
        is_synthetic = linked_study.is_synthetic
    elif db and study.preferences and (plan := plans.get_current_plan(db, str(study.preferences))):
        if plan.task != "selection":
            raise UserError(f"preferences: {plan.study} has task {plan.task!r}, not 'selection'.")
        linked_study = _restore_config(plan.parse_definition())
        linked_library_id = plan.document_id
        is_synthetic = plan.is_synthetic
    else:
        return None
    message_prefix = f"preferences: {linked_study.name} and {study.name}"
    if linked_library_id != library_id:
        raise UserError(f"{message_prefix} use different libraries. Set the same `library`.")
    if is_synthetic != study.is_synthetic:
        detail = f"Only {linked_study.name if is_synthetic else study.name} is simulated."
        raise UserError(f"{message_prefix} must be both simulated or both real. {detail}")
    return linked_study


def check_linked_writers(study: WritingConfig, linked_study: SelectionConfig | None) -> list[str]:
    """Return a warning if a writer has no model of the same name in the linked study."""
    model_names = {model.name for model in linked_study.models} if linked_study else set()
    missing_names = [m.name for m in study.list_models("writer") if m.name not in model_names]
    if not (study.preferences and missing_names):
        return []
    message = f"preferences: {study.preferences} has no model named {', '.join(missing_names)}"
    if study.is_synthetic and study.simulation.is_linked:
        raise UserError(f"{message}, which `link` and `obedience_link` require.")
    return [f"{message}. A writer is linked to the model of the same name."]


def _restore_config(definition: JsonObject) -> SelectionConfig:
    """Build the config with minimal validation: `definition` may be imported or outdated."""
    fields = {key: definition.get(key) for key in ("name", "seed", "library", "instructions")}
    fields["models"] = [ModelConfig(name=model["name"]) for model in definition["models"]]
    defaults = SelectionConfig(name="recorded")
    fields["simulation"] = defaults.simulation.model_validate(definition.get("simulation", {}))
    return defaults.model_copy(update=fields)
