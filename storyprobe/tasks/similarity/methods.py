"""The built-in methods, and the names of their steps.

A step is one prompt. A method is a single step, or a step and its review step: `NAME+weak_gating`.
"""

# FactUEP's aspects, in the form of a custom method's `aspects`.
ASPECTS = {"theme": "abstract theme", "course": "course of action", "outcomes": "outcomes"}
DEFAULT_STEP = "verbose_scoring"
SCORING_STEPS = (DEFAULT_STEP, "no_why", "no_contribution", "reordered")
SINGLE_STEP_METHODS = ("basic_decomposition", "no_monologue", *SCORING_STEPS)
REVIEW_METHODS = ("answer_review", "weak_gating")
VOTE_METHODS = ("majority_vote", "reviewed_vote")
METHODS = (*SINGLE_STEP_METHODS, "abstract", *REVIEW_METHODS, *VOTE_METHODS)


def split_method(method: str) -> tuple[str, str]:
    """Return the initial verdict's step and the review method, which is empty if absent."""
    step, _, review = method.partition("+")
    return (DEFAULT_STEP, method) if method in REVIEW_METHODS else (step, review)


def get_review_step(step: str) -> str:
    return "review" if step == DEFAULT_STEP else f"{step}+review"


def get_reviewed_step(step: str) -> str | None:
    """Invert `get_review_step`. Return None if `step` is not a review."""
    prefix, _, suffix = step.rpartition("+")
    return (prefix or DEFAULT_STEP) if suffix == "review" else None
