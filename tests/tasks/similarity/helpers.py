"""Test helpers that build similarity studies and judge responses."""

import json

from storyprobe.pipeline.studies import load_plan
from tests.workspace import ROOT, chat_body

SEMEVAL_DIRECTORY = ROOT.parent / "shared/data/semeval"
ASPECTS = ("theme", "course", "outcomes")
STRONG, WEAK = [(0.9, 0.1)] * 3, [(0.5, 0.45)] * 3
SERVER_MODEL = """
[[models]]
name = "{}"
provider = "openai-compatible"
model = "some-model"
base_url = "http://127.0.0.1:9/v1"
"""
JUDGE = SERVER_MODEL.format("judge")


def build_triple(triple_number, label=True):
    texts = {
        "anchor_text": f"anchor {triple_number}.",
        "text_a": f"a {triple_number}.",
        "text_b": f"b {triple_number}.",
    }
    return texts if label is None else texts | {"text_a_is_closer": label}


def make_plan(workspace, name, rows, settings="", models=JUDGE):
    workspace.write(f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    study_toml = f'task = "similarity"\ndata = "{name}.jsonl"\n{settings}\n{models}'
    return load_plan(workspace.write(f"{name}.toml", study_toml))


def build_scoring_response(closer="a", scores=STRONG, **overrides):
    """Build a `verbose_scoring` response, independently of the product's schema."""
    fields = {}
    for aspect, (score_a, score_b) in zip(ASPECTS, scores, strict=True):
        fields |= {
            f"{story}_{aspect}": f"{aspect} of {story}"
            for story in ("anchor", "story_a", "story_b")
        }
        fields |= {f"{aspect}_sim_a": score_a, f"{aspect}_sim_b": score_b}
        fields[f"closer_by_{aspect}"] = "a" if score_a > score_b else "b"
    for aspect in ASPECTS:
        fields |= {f"{aspect}_contributes": True, f"{aspect}_why_2to5": "same arc"}
    return json.dumps(fields | {"explanation": "Because.", "closer": closer} | overrides)


def build_review_response(closer):
    return json.dumps({"closer": closer, "why": "The endings match."})


def list_requests(plan, step):
    arms = [arm for arm in plan.arms if arm.step == step]
    return [plan.build_request(arm, unit) for arm in arms for unit in plan.list_units(arm)]


def get_triple_number(request):
    return int(request.prompt.split("anchor ")[1].split(".")[0])


def is_swapped(request):
    triple_number = get_triple_number(request)
    return request.prompt.index(f"b {triple_number}.") < request.prompt.index(f"a {triple_number}.")


def store_responses(workspace, plan, step, build_response):
    """Store `build_response(request)` for each request of `step`, skipping results of None."""
    responses = [(request, build_response(request)) for request in list_requests(plan, step)]
    workspace.store(plan, [(r, chat_body(text)) for r, text in responses if text is not None])
