"""Simulates responses from the configured weights, including noisy and invalid responses."""

import json
import re
from collections.abc import Callable
from functools import partial

import numpy as np

from storyprobe.io.library import Library
from storyprobe.tasks.randomness import create_rng
from storyprobe.tasks.selection.answer_format import is_numbered
from storyprobe.tasks.selection.config import SelectionConfig
from storyprobe.tasks.selection.true_weights import Floats, compute_weights
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.request import Request

# Formats a response's picks. In INVALID_*, the formatter at index 0 truncates the response.
type Formatters[Pick] = list[Callable[[list[Pick]], str]]

to_json = partial(json.dumps, ensure_ascii=False)


def _lowercase_constraint(item: JsonObject) -> JsonObject:
    return {k: v.lower().rstrip(".") if k == "constraint" else v for k, v in item.items()}


def _paraphrase_constraint(item: JsonObject) -> JsonObject:
    """Every pick is equally likely to become unmatched, so the exclusions are unbiased."""
    return {"constraint": f"Simulated, and more or less this: {item['constraint']}"}


NOISY_TEXT: Formatters[JsonObject] = [
    lambda items: f"```json\n{json.dumps(items, indent=2)}\n```",
    lambda items: f"Here are my [simulated] picks:\n{to_json(items)}\nAsk for more [if needed].",
    lambda items: f"<think>A draft: {to_json(items[:1])}</think>\n{to_json(items)}",
    lambda items: to_json({"selections": items[:-1], **items[-1]}),
    lambda items: to_json([_lowercase_constraint(item) for item in items]),
    lambda items: to_json(items).replace("Simulated: ", "Simulated:\n", 1),
]
INVALID_TEXT: Formatters[JsonObject] = [
    lambda items: to_json(items)[:-40],
    lambda items: "Simulated: I would rather talk it through in prose.",
    lambda items: "",
    lambda items: to_json([_paraphrase_constraint(items[0]), *items[1:]]),
    lambda items: to_json([items[0], *items]),
    lambda items: to_json(items[1:]),
]
NOISY_NUMBERS: Formatters[int] = [
    lambda numbers: f"```json\n{json.dumps({'selections': numbers}, indent=2)}\n```",
    lambda numbers: f"Here are my simulated picks:\n{numbers}",
    lambda numbers: ", ".join(map(str, numbers)),
]
INVALID_NUMBERS: Formatters[int] = [
    lambda numbers: to_json({"selections": numbers})[:-3],
    lambda numbers: to_json({"selections": [0, *numbers[1:]]}),
    lambda numbers: to_json({"selections": [numbers[0], *numbers]}),
]


class SelectionSimulator:
    def __init__(self, study: SelectionConfig, library: Library) -> None:
        self._config = study.simulation
        self._library = library
        self._weights = compute_weights(study, library)
        words = re.findall(r"\w+", " ".join(item.text for item in library.constraints).lower())
        self._words = np.array(words or ["text"], dtype=object)

    def simulate_response(self, request: Request, response_index: int) -> tuple[str, bool]:
        rng = create_rng(request.id, response_index)
        ordinals = self._sample_ordinals(request, rng)
        if is_numbered(request.arm.factors):
            options = list(request.options or ())
            numbers = [options.index(ordinal) + 1 for ordinal in ordinals]
            response = self._corrupt_response(numbers, INVALID_NUMBERS, NOISY_NUMBERS, rng)
            return response or (to_json({"selections": numbers}), True)
        words = rng.choice(self._words, (len(ordinals) + 1, self._config.reason_words)).tolist()
        *reasons, compatibility = (f"Simulated: {' '.join(sentence)}." for sentence in words)
        picks = zip(self._library.get_constraints(ordinals), reasons, strict=True)
        items = [{"constraint": constraint.text, "reason": reason} for constraint, reason in picks]
        items.append({"compatibility": compatibility})
        response = self._corrupt_response(items, INVALID_TEXT, NOISY_TEXT, rng)
        return response or (to_json(items), True)

    def _corrupt_response[T](
        self,
        picks: list[T],
        invalid_formatters: Formatters[T],
        noisy_formatters: Formatters[T],
        rng: np.random.Generator,
    ) -> tuple[str, bool] | None:
        if rng.random() < self._config.bad_share:
            index = int(rng.integers(len(invalid_formatters)))
            return invalid_formatters[index](picks), index > 0
        if rng.random() < self._config.messy_share:
            return noisy_formatters[rng.integers(len(noisy_formatters))](picks), True
        return None

    def _sample_ordinals(self, request: Request, rng: np.random.Generator) -> list[int]:
        factors = request.arm.factors
        model = factors.get("model", request.arm.model.name)
        options = np.array(request.options)
        position_bias = self._config.position_bias.get(model, 0)
        weights = self._weights[model, factors["instruction"]][options - 1]
        weights = weights * np.exp(-position_bias * np.arange(len(options)) / len(options))
        if quota := factors["quota"]:
            masks = [np.isin(options, block) for block in self._library.elements.values()]
            return [n for m in masks for n in options[m][sample_indices(weights[m], quota, rng)]]
        free_pick_count = max(1, rng.binomial(len(options), 0.1))
        return list(options[sample_indices(weights, factors["budget"] or free_pick_count, rng)])


def sample_indices(weights: Floats, sample_size: int, rng: np.random.Generator) -> list[int]:
    """Sample without replacement, with inclusion probabilities proportional to `weights`.

    Systematic sampling keeps the probabilities exact. Sequential sampling would shrink the ratios.
    """
    probabilities = weights * sample_size / weights.sum()
    while probabilities.max() > 1 + 1e-9:
        is_capped = probabilities >= 1
        rescaled_weights = weights * (sample_size - is_capped.sum()) / weights[~is_capped].sum()
        probabilities = np.where(is_capped, 1, rescaled_weights)
    order = rng.permutation(len(weights))
    sample_points = rng.random() + np.arange(sample_size)
    return list(order[probabilities[order].cumsum().searchsorted(sample_points)])
