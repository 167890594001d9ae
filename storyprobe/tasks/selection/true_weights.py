"""The true selection weights of simulated models."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from storyprobe.io.library import Library
from storyprobe.io.rows import read_rows
from storyprobe.paths import SEED_DIRECTORY
from storyprobe.tasks.randomness import create_rng
from storyprobe.tasks.selection.config import SelectionConfig
from storyprobe_collectors.errors import UserError, suggest_closest

Floats = NDArray[np.float64]


def compute_weights(study: SelectionConfig, library: Library) -> dict[tuple[str, str], Floats]:
    """Return each constraint's relative pick probability, by model and instruction.

    Model and instruction effects are centered, and each level is normalized within its parent, so
    the `averaged` ratios equal the configured ratios, unless `brevity` is nonzero.
    """
    simulation = study.simulation
    constraints = library.constraints
    models = [model.name for model in study.models]
    instructions = study.instructions
    element_effects = _compute_log_ratios(study, library, "element", simulation.elements)
    category_effects = _compute_log_ratios(study, library, "category", simulation.categories)
    _check_names("position_bias", simulation.position_bias, models)
    rng = create_rng(study.seed, "constraints")
    constraint_effects = rng.normal(0, simulation.constraint_spread, len(constraints))
    _, element_indices = np.unique([item.element for item in constraints], return_inverse=True)
    category_keys = [repr((item.element, item.category)) for item in constraints]
    _, category_indices = np.unique(category_keys, return_inverse=True)
    levels = [
        (element_indices, np.zeros_like(element_indices), element_effects),
        (category_indices, element_indices, category_effects),
        (np.arange(len(constraints)), category_indices, constraint_effects),
    ]
    length_bias = np.array([len(c.text.split()) for c in constraints], float) ** -simulation.brevity
    weights = {(model, name): length_bias.copy() for model in models for name in instructions}
    for depth, (group_ids, parent_ids, effects) in enumerate(levels):
        seed = (study.seed, depth)
        model_effects = _draw_effects(models, simulation.model_spread, group_ids, seed)
        prompt_effects = _draw_effects(instructions, simulation.instruction_spread, group_ids, seed)
        for (model, instruction), weight in weights.items():
            rates = np.exp(effects + model_effects[model] + prompt_effects[instruction])
            weight *= rates / (np.bincount(parent_ids, rates) / np.bincount(parent_ids))[parent_ids]
    return weights


def _compute_log_ratios(
    study: SelectionConfig, library: Library, level: str, ratios: dict[str, float] | None
) -> Floats:
    """`level` is "element" or "category". The published library defaults to the paper's ratios."""
    if ratios is None:
        ratios = {}
        path = SEED_DIRECTORY / "published_rates.csv"
        for row in read_rows(path, ["element", "category", "rate_ratio"], max_mb=1):
            row_level = "category" if row.values["category"] else "element"
            if row_level == level and not study.library:
                ratios[row.get_text(level)] = float(row.get_text("rate_ratio"))
    names = [getattr(item, level) for item in library.constraints]
    _check_names(f"{level} ratios", ratios, names)
    return np.log([ratios.get(name, 1) for name in names])


def _draw_effects(
    names: Sequence[str], std: float, group_ids: NDArray[np.intp], seed: tuple[int, int]
) -> dict[str, Floats]:
    samples = np.array([create_rng(*seed, n).normal(0, std, group_ids.max() + 1) for n in names])
    return dict(zip(names, (samples - samples.mean(axis=0))[:, group_ids], strict=True))


def _check_names(setting_label: str, values: dict[str, float], valid_names: list[str]) -> None:
    for name in values:
        if name not in valid_names:
            hint = suggest_closest(name, dict.fromkeys(valid_names))
            raise UserError(f"[simulation] {setting_label}: unknown name {name!r}. {hint}")
