"""A simulated judge. Its verdicts depend on the label, not on the story texts."""

import json
from random import Random

from storyprobe.tasks.similarity.config import SimilarityConfig
from storyprobe.tasks.similarity.dataset import OrderedTriple
from storyprobe.tasks.similarity.methods import ASPECTS, get_reviewed_step
from storyprobe.tasks.similarity.schemas import UNSCORED_STEPS
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.request import Request

DEFAULT_VALUES_BY_TYPE = {"string": "simulated text", "boolean": True, "array": ["simulated item"]}


def simulate_response(
    study: SimilarityConfig, request: Request, triple: OrderedTriple | None, response_index: int
) -> tuple[str, bool]:
    arm = request.arm
    assert arm.schema
    # A dependent request's unit is a hash of attempt ids, which differ between warehouses.
    unit = request.inputs["stories"] if "evidence" in request.inputs else request.unit
    rng = Random(json.dumps([study.seed, arm.model.name, arm.step, unit, response_index]))
    judgment = _simulate_judgment(study, arm.step, triple, rng) if triple else {}
    fields = {
        name: judgment.get(name, DEFAULT_VALUES_BY_TYPE.get(field["type"]))
        for name, field in arm.schema["properties"].items()
    }
    text = json.dumps(fields)
    if rng.random() < study.simulation.bad_share:
        truncated_response = (text[: len(text) // 2], False)
        incomplete_response = (json.dumps(dict(list(fields.items())[:-1])), True)
        return rng.choice([truncated_response, ("Hard to say.", True), incomplete_response])
    if rng.random() < study.simulation.messy_share:
        text = rng.choice([f"```json\n{text}\n```", f"My answer:\n{text}", f"{text[:-1]},}}"])
    return text, True


def _simulate_judgment(
    study: SimilarityConfig, step: str, triple: OrderedTriple, rng: Random
) -> JsonObject:
    signal = study.simulation.signal
    anchor_id, a_id, b_id = triple.story_ids
    # A triple's difficulty is the same for every judge and in both orders.
    triple_rng = Random(json.dumps([study.seed, anchor_id, *sorted([a_id, b_id])]))
    latent_label = "A" if (triple_rng.random() < 0.5) == (a_id < b_id) else "B"
    direction = 1 if (triple.label or latent_label) == "A" else -1
    mean_margin = direction * triple_rng.gauss(signal, 0.19) + study.simulation.position_bias
    if get_reviewed_step(step):
        # A review has more signal and more noise, so it improves small-margin verdicts most.
        return {"closer": "a" if rng.gauss(mean_margin + direction * signal / 2, 0.2) > 0 else "b"}
    fields: JsonObject = {}
    total_margin = 0.0
    for aspect in study.get_aspects(step) or ASPECTS:
        midpoint = rng.uniform(0.2, 0.6)
        margin = rng.gauss(mean_margin, 0.14)
        scores = [midpoint + margin / 2, midpoint - margin / 2]
        # Models return multiples of 0.05, which often equal the gate's thresholds exactly.
        scores = [min(max(round(20 * score), 0), 20) / 20 for score in scores]
        fields[f"{aspect}_sim_a"], fields[f"{aspect}_sim_b"] = scores
        closer_side = "a" if margin > 0 else "b"
        are_both_scores_low = max(scores) <= 0.25 and step not in UNSCORED_STEPS
        fields[f"closer_by_{aspect}"] = "none" if are_both_scores_low else closer_side
        total_margin += margin * rng.uniform(0.5, 1.5)
    return fields | {"closer": "a" if total_margin > 0 else "b"}
