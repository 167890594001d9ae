"""Simulated writers, judges and embedding models. None is calibrated to a real model.

A story meets a constraint if it contains a marker sentence with that constraint's id.
"""

import json
import re
import zlib
from math import ceil

import numpy as np
from numpy.typing import NDArray

from storyprobe.io.library import Library
from storyprobe.tasks.randomness import create_rng
from storyprobe.tasks.selection.config import SelectionConfig
from storyprobe.tasks.selection.true_weights import compute_weights
from storyprobe.tasks.writing.config import WritingConfig
from storyprobe_collectors.request import Request

NAMES = ["Ada", "Bram", "Cleo", "Dov", "Edda", "Finn", "Gita", "Hugo", "Ines", "Joss", "Kira"]
MARKER_TEMPLATE = "It shows {}."
PREFERRED_WORD_COUNT = 12
WORDS_PER_SENTENCE = 9
DIMENSION_COUNT = 64


def compute_true_rates(
    study: WritingConfig, writer: str, preferences: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each constraint's rate when it is not assigned, and its lift when it is."""
    simulation = study.simulation
    rng = create_rng(study.seed, "ease")
    prevalence = rng.lognormal(0, simulation.constraint_spread, len(preferences))
    rate = prevalence * preferences**simulation.link
    lift = preferences**simulation.obedience_link
    lift = np.minimum(simulation.get_writer_value("obedience", writer) * lift / lift.mean(), 1)
    # `rate + lift` must not exceed 1 in any story, or clipping would reduce the effective lift.
    max_rate = (1 - lift) / (1 + simulation.story_spread)
    return np.minimum(simulation.base_rate * rate / rate.mean(), max_rate), lift


class WritingSimulator:
    def __init__(
        self, study: WritingConfig, library: Library, linked_study: SelectionConfig | None
    ) -> None:
        self._study = study
        self._markers = [MARKER_TEMPLATE.format(c.constraint_id) for c in library.constraints]
        self._rates = {}
        for writer in (model.name for model in study.list_models("writer")):
            preferences = np.ones(len(library.constraints))
            if linked_study and study.simulation.is_linked:
                weights = compute_weights(linked_study, library)
                writer_weights = [weights[writer, name] for name in linked_study.instructions]
                preferences = np.mean(writer_weights, axis=0)
            self._rates[writer] = compute_true_rates(study, writer, preferences)
        words = re.findall(r"\w{4,}", " ".join(item.text for item in library.constraints).lower())
        self._words = np.array(sorted({*words, "text"}), dtype=object)

    def simulate_response(self, request: Request, response_index: int) -> tuple[str, bool]:
        if request.arm.step == "embedding":
            return _embed_text(request.prompt), True
        rng = create_rng(request.id, response_index)
        is_story = request.arm.step == "story"
        text = self._generate_story(request, rng) if is_story else self._judge_story(request, rng)
        if rng.random() < self._study.simulation.bad_share:
            refusal = ("I cannot help with that.", True)
            return [(text[: len(text) // 2], False), ("", True), refusal][rng.integers(3)]
        if not is_story and rng.random() < self._study.simulation.messy_share:
            return f"```json\n{text}\n```", True
        return text, True

    def _generate_story(self, request: Request, rng: np.random.Generator) -> str:
        writer = request.arm.model.name
        story_spread = self._study.simulation.story_spread
        rate, lift = self._rates[writer]
        is_assigned = np.isin(np.arange(1, len(rate) + 1), request.options or [])
        probability = rate * rng.uniform(1 - story_spread, 1 + story_spread) + lift * is_assigned
        met_indices = rng.permutation(np.flatnonzero(rng.random(len(rate)) < probability))
        preferred_word_share = self._study.simulation.get_writer_value("sameness", writer)
        name_rng = create_rng(writer, "habits") if rng.random() < preferred_word_share else rng
        name = name_rng.choice(NAMES)
        preferred_words = create_rng(writer, "words").choice(self._words, PREFERRED_WORD_COUNT)
        word_count = max(self._study.words - 3 * len(met_indices), self._study.words // 2)
        shape = (ceil(word_count / WORDS_PER_SENTENCE), WORDS_PER_SENTENCE - 2)
        is_preferred = rng.random(shape) < preferred_word_share
        word_samples = rng.choice(preferred_words, shape), rng.choice(self._words, shape)
        sentences = [f"Then {name} {' '.join(w)}." for w in np.where(is_preferred, *word_samples)]
        # The markers are appended last, so that they do not affect the embedded opening.
        return " ".join(["Simulated story.", *sentences, *(self._markers[i] for i in met_indices)])

    def _judge_story(self, request: Request, rng: np.random.Generator) -> str:
        simulation = self._study.simulation
        story = request.inputs["story"]
        checks = []
        for number, ordinal in enumerate(request.options or [], 1):
            marker = self._markers[ordinal - 1]
            is_met = marker in story
            positive_rate = 1 - simulation.miss_rate if is_met else simulation.false_yes_rate
            holds = rng.random() < positive_rate
            evidence = marker if is_met else " ".join(story.split()[:6])
            if rng.random() < simulation.misquote_share:
                evidence = "Simulated words that the story lacks."
            checks.append({"number": number, "evidence": evidence if holds else "", "holds": holds})
        return json.dumps({"checks": checks}, ensure_ascii=False)


def _embed_text(text: str) -> str:
    """Embed by signed feature hashing of the distinct words."""
    hashes = np.array([zlib.crc32(word.encode()) for word in set(text.lower().split())])
    quotients, bucket_indices = np.divmod(hashes, DIMENSION_COUNT)
    vector = np.bincount(bucket_indices, quotients % 2 - 0.5, DIMENSION_COUNT)
    unit_vector = vector / (np.linalg.norm(vector) or 1)
    return json.dumps({"weights": "simulated", "embedding": unit_vector.round(7).tolist()})
