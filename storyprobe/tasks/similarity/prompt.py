"""Builds each step's system prompt and user message template."""

from functools import partial

from storyprobe.config.templates import fill_placeholder, fill_template, load_template
from storyprobe.tasks.similarity.config import SimilarityConfig
from storyprobe.tasks.similarity.dataset import TEXT_COLUMNS
from storyprobe.tasks.similarity.methods import SCORING_STEPS, get_reviewed_step
from storyprobe.tasks.similarity.schemas import EXTRACTIONS, STORIES, build_schema, describe_fields

# In the order of an abstract judgment's parents in `judge_calls`.
EXTRACTED_FIELDS = [f"{story}_{field}" for story in STORIES for field, _ in EXTRACTIONS.values()]
# One aspect's part of a review message. % fields are filled per arm, {} fields per request.
ASPECT_TEMPLATE = """%(heading)s
Anchor: {anchor_%(name)s}
Story A: {story_a_%(name)s}
Story B: {story_b_%(name)s}
Score of A: {%(name)s_sim_a}. Score of B: {%(name)s_sim_b}. Nearer: {closer_by_%(name)s}."""


def list_review_fields(aspects: dict[str, str]) -> list[str]:
    """Return the fields of the first response that the review prompt includes."""
    return list(build_schema("no_contribution", aspects)["properties"])


def build_system_prompt(step: str, study: SimilarityConfig) -> str:
    load_prompt = partial(load_template, "similarity", prompt_directory=study.prompts)
    reviewed_step = get_reviewed_step(step)
    method = study.custom.get(reviewed_step or step)
    if custom_prompt := method and (method.review_prompt if reviewed_step else method.prompt):
        instruction = custom_prompt.strip()
    elif reviewed_step:
        instruction = load_prompt("review", allowed=["aspects"])
    else:
        instruction = load_prompt("scoring" if step in SCORING_STEPS else step, allowed=["aspects"])
    template = f"{instruction}\n\n{load_prompt('reply', required=['fields'])}"
    fields = describe_fields(build_schema(step, study.get_aspects(step)))
    return fill_template(template, {"aspects": load_prompt("aspects"), "fields": fields})


def build_message_template(step: str, study: SimilarityConfig) -> str:
    load_prompt = partial(load_template, "similarity", prompt_directory=study.prompts)
    if step in EXTRACTIONS:
        return load_prompt("messages/story", required=["text"])
    if step == "abstract":
        return load_prompt("messages/abstract", required=EXTRACTED_FIELDS)
    reviewed_step = get_reviewed_step(step)
    if not reviewed_step:
        return load_prompt("messages/triple", required=TEXT_COLUMNS)
    aspects = study.get_aspects(reviewed_step)
    # A template that lists FactUEP's aspects would omit those of a custom method.
    required_keys = (*TEXT_COLUMNS, "findings") if reviewed_step in study.custom else TEXT_COLUMNS
    allowed_keys = [*TEXT_COLUMNS, "findings", *list_review_fields(aspects)]
    template = load_prompt("messages/review", required=required_keys, allowed=allowed_keys)
    aspect_sections = "\n\n".join(
        ASPECT_TEMPLATE % {"name": name, "heading": phrase[0].upper() + phrase[1:]}
        for name, phrase in aspects.items()
    )
    return fill_placeholder(template, "findings", aspect_sections)
