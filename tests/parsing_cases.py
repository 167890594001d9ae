"""Responses with their expected parses, and a response mutator, for every task's parser."""

import json

from tests.workspace import ROOT

CASE_LINES = (ROOT / "tests/data/reading_cases.jsonl").read_text(encoding="utf-8").splitlines()
CASES = [json.loads(line) for line in CASE_LINES]

KNOWN_REASONING_DELIMITERS = [
    ("<think>", "</think>\n"),
    ("", "\n</think>\n"),
    ("[THINK]", "[/THINK]"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysisSo ", "assistantfinal"),
    ("<|channel>thought\n", "<channel|>"),
]
UNKNOWN_REASONING_DELIMITERS = [
    ("<ponder>", "</ponder>"),
    ("<|mull|>", "<|speak|>"),
    ("[MUSE]", "[/MUSE]"),
    ("%%hmm%% ", " %%out%% "),
    ("((( ", " )))\n"),
    ("Let me see. ", "\nThat will not do.\n"),
    ("Draft:\n", "\n\n"),
    ("", "\n"),
]
RESPONSE_WRAPPERS = [
    ("", ""),
    ("```json\n", "\n```"),
    ("Here it is:\n", "\nLet me know if you need more."),
    ("<answer>", "</answer><|im_end|>"),
]


def build_body(case):
    choice = {"message": case["message"], "finish_reason": case["finish_reason"]}
    return json.dumps({"model": "some-model", "choices": [choice]})


def generate_mutations(rng, final_text, draft_text, prose_responses, iteration_count):
    """Yield `(text, must_parse)`. A parser must never return `draft_text` as the answer."""
    for _ in range(iteration_count):
        wrapped_text = final_text.join(rng.choice(RESPONSE_WRAPPERS))
        known_delimiters, unknown_delimiters = (
            rng.choice(KNOWN_REASONING_DELIMITERS),
            rng.choice(UNKNOWN_REASONING_DELIMITERS),
        )
        yield wrapped_text, True
        yield draft_text.join(known_delimiters) + wrapped_text, True
        yield draft_text.join(unknown_delimiters) + wrapped_text, False
        yield (
            draft_text.join(rng.choice([known_delimiters, unknown_delimiters]))
            + rng.choice(prose_responses),
            False,
        )
        yield wrapped_text[: rng.randrange(1, len(wrapped_text))], False
        yield (
            draft_text.join(unknown_delimiters) + final_text[: rng.randrange(1, len(final_text))],
            False,
        )
        punctuation_indices = [n for n, char in enumerate(final_text) if char in '[]{}",:']
        index = rng.choice(punctuation_indices)
        yield final_text[:index] + final_text[index + 1 :], False
        yield final_text[: rng.choice(punctuation_indices) + 1], False
