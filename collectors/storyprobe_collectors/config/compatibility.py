"""Detects settings that a model would accept but ignore."""

from storyprobe_collectors.config.model import ModelConfig


def find_incompatibility(model: ModelConfig, has_responses: bool) -> str | None:
    """Return an error message if `model` has a setting that it would ignore, otherwise None.

    If `has_responses`, ignored settings are allowed, because they are hashed into the stored ids.
    """
    capabilities = model.capabilities
    actual_model = capabilities.rerouted_to
    if actual_model and actual_model not in model.served_as:
        return (
            f"{model.model} is reported to be rerouted to {actual_model}. Request that model by"
            f' name, or accept its responses with `served_as = ["{actual_model}"]`.'
        )
    if has_responses:
        return None
    ignored_keys = [key for key in capabilities.ignored_keys if getattr(model, key) is not None]
    if ignored_keys:
        return (
            f"{model.model} ignores `{'` and `'.join(ignored_keys)}`, so the study would record"
            " settings that had no effect. Remove these keys from the [[models]] table."
        )
    if capabilities.thinking == "always" and model.thinking_budget == 0:
        return f"{model.model} cannot disable thinking. Remove `thinking_budget = 0`."
    if capabilities.thinking == "never" and model.thinking_budget:
        return f"{model.model} does not support thinking. Remove `thinking_budget`."
    return None
