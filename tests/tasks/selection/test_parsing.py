"""Response parsing. All cases share one warehouse, which the real dbt project builds."""

import json
import random

import pytest

from storyprobe.io.library import load_library
from storyprobe.pipeline.studies import load_plan
from tests import parsing_cases
from tests.workspace import ROOT, Workspace, chat_body

pytestmark = pytest.mark.xdist_group("parsing")

DATA_DIRECTORY = ROOT / "tests/data"
TEXT_BY_ID = {item.constraint_id: item.text for item in load_library().constraints}
RESPONSE_FORMATS = [
    json.loads(line) for line in (DATA_DIRECTORY / "answer_forms.jsonl").read_text().splitlines()
]
SMOLLM2_CASES = {
    "llama_server_character": ("1-2", "Character", "duplicate_pick"),
    "numbered_list": ("1-2", "Event", "unparseable"),
    "placeholder_echo": ("1-2", "Character", "unmatched_pick"),
    "prose": ("1-2", "Style", "unparseable"),
    "schema_event": ("1-2", "Event", "valid"),
    "schema_pooled_repeats": ("2-2", None, "duplicate_pick"),
    "schema_style_repeats": ("1-2", "Style", "duplicate_pick"),
}


def build_picks(constraint_ids, reason="It fits.", transform=str):
    return [
        {"constraint": transform(TEXT_BY_ID[constraint_id]), "reason": reason}
        for constraint_id in constraint_ids
    ]


def to_json(value):
    return json.dumps(value, ensure_ascii=False)


PICK_IDS = ["character_45", "event_04", "style_05", "setting_10"]
COMPATIBILITY_NOTE = {"compatibility": "They agree."}
VALID_JSON = to_json([*build_picks(PICK_IDS), COMPATIBILITY_NOTE])
DRAFT_JSON = to_json([*build_picks(["event_01", "event_02"]), COMPATIBILITY_NOTE])
# These cases use condition 2-1, where no expected count would detect a missing or an extra pick.
VALID_RESPONSES = {
    "fence_in_prose": f"Sure {{ok}}, see [1]:\n```JSON\n{VALID_JSON}\n```\nMore {{soon}} [2].",
    "unclosed_fence": f"```json\n{VALID_JSON}",
    "thinking_tag": f"<THINKING>{DRAFT_JSON}</THINKING>{VALID_JSON}",
    "opening_tag_dropped": f"Hmm, {DRAFT_JSON}\n</think>\n{VALID_JSON}",
    "reasoning_after": f"{VALID_JSON}\n<think>{DRAFT_JSON}</think>",
    "tag_in_a_reason": to_json(
        [*build_picks(PICK_IDS, "Use </think> and <think>."), COMPATIBILITY_NOTE]
    ),
    "tag_in_fence": "```\n"
    + to_json([*build_picks(PICK_IDS, "A <thought> bubble."), COMPATIBILITY_NOTE])
    + "\n```",
    "brackets_in_a_reason": "Picks:\n"
    + to_json([*build_picks(PICK_IDS, "a ]} b [{ c ```"), COMPATIBILITY_NOTE]),
    "other_wrapper": to_json({"answer": {"chosen": build_picks(PICK_IDS)}, **COMPATIBILITY_NOTE}),
    "wrapper_with_a_title": to_json(
        {"title": "a", "picks": [*build_picks(PICK_IDS), COMPATIBILITY_NOTE]}
    ),
    "closing_tag_then_prose": f"Hmm, {DRAFT_JSON}</think>Here it is: {VALID_JSON}",
    "bracket_tags": f"[THINK]{DRAFT_JSON}[/THINK]{VALID_JSON}",
    "reasoning_in_a_line": f"Okay. <think>{DRAFT_JSON}</think>{VALID_JSON}",
    "fenced_strings": "Here:\n```json\n"
    + to_json([*(TEXT_BY_ID[i] for i in PICK_IDS), COMPATIBILITY_NOTE])
    + "\n```",
    "fenced_mixed_picks": "```\n"
    + to_json([TEXT_BY_ID[PICK_IDS[0]], *build_picks(PICK_IDS[1:]), COMPATIBILITY_NOTE])
    + "\n```",
    "last_pick_a_string": to_json([*build_picks(PICK_IDS[:-1]), TEXT_BY_ID[PICK_IDS[-1]]]),
    "last_key_capital": to_json(
        [*build_picks(PICK_IDS[:-1]), {"Constraint": TEXT_BY_ID[PICK_IDS[-1]]}]
    ),
    "key_in_a_reason": "```\n"
    + to_json([*build_picks(PICK_IDS, repr("constraint") + ":"), COMPATIBILITY_NOTE])
    + "\n```",
    "all_keys_in_every_object": to_json(
        [
            *(item | {"compatibility": None} for item in build_picks(PICK_IDS)),
            {"constraint": ""} | COMPATIBILITY_NOTE,
        ]
    ),
    "nested_array": f"[{VALID_JSON}]",
    "note_first": to_json([COMPATIBILITY_NOTE, *build_picks(PICK_IDS)]),
    "note_outside": f"{to_json(build_picks(PICK_IDS))}\n{to_json(COMPATIBILITY_NOTE)}",
    "note_renamed": to_json([*build_picks(PICK_IDS), {"overall": "They agree."}]),
    "note_in_last_pick": to_json(
        [*build_picks(PICK_IDS[:-1]), build_picks(PICK_IDS)[-1] | COMPATIBILITY_NOTE]
    ),
    "object_per_line": "\n".join(map(to_json, [*build_picks(PICK_IDS), COMPATIBILITY_NOTE])),
    "capital_keys": VALID_JSON.replace('"constraint"', '"Constraint"').replace(
        '"reason"', '"Reason"'
    ),
    "strings_before": f"So: {to_json([TEXT_BY_ID[PICK_IDS[0]], *build_picks(PICK_IDS[1:])])}",
    "strings_after": f"So: {to_json([*build_picks(PICK_IDS[:-1]), TEXT_BY_ID[PICK_IDS[-1]]])}",
    "a_reason_about_rejection": to_json(
        [*build_picks(PICK_IDS, "Rejected love is a fine theme."), COMPATIBILITY_NOTE]
    ),
    "bare_strings": to_json([TEXT_BY_ID[i] for i in PICK_IDS]),
    "python_quotes": repr([*build_picks(PICK_IDS), COMPATIBILITY_NOTE]),
    "unquoted_keys": VALID_JSON.replace('"constraint"', "constraint").replace('"reason"', "reason"),
    "missing_commas": VALID_JSON.replace("}, {", "} {"),
    "commas_inside": VALID_JSON.replace('."}', '.",}'),
    "comment": VALID_JSON.replace("[{", "[ // my picks\n{"),
    "unclosed_bracket": VALID_JSON[:-1],
    "quotes_in_a_reason": VALID_JSON.replace("It fits.", 'A "slow" burn, so "good", I say.'),
    "tab_in_a_reason": VALID_JSON.replace("It fits.", "It\tfits."),
    "bad_escape": VALID_JSON.replace("It fits.", r"It\'s \d fine."),
    "lone_surrogate": VALID_JSON.replace("It fits.", r"Nice \ud83d"),
    "byte_order_mark": "\ufeff" + VALID_JSON,
    "bullets": to_json(build_picks(PICK_IDS, transform=lambda text: f"- **{text}**")),
    "numbers": to_json(build_picks(PICK_IDS, transform=lambda text: f"(12) {text.upper()}")),
    "numbered_label": to_json(
        build_picks(PICK_IDS, transform=lambda text: f"Constraint 12: {text}")
    ),
    "spacing": to_json(
        build_picks(PICK_IDS, transform=lambda text: " " + text.replace(" ", "\u00a0 "))
    ),
    "plain_dash": to_json(build_picks(PICK_IDS, transform=lambda text: text.replace("—", " - "))),
}
INVALID_RESPONSES = {
    "draft_and_final": (f"Draft: {DRAFT_JSON}\nFinal: {VALID_JSON}", "unparseable"),
    "two_fences": (f"```json\n{DRAFT_JSON}\n```\n```json\n{VALID_JSON}\n```", "unparseable"),
    "rejected_picks_listed": (
        to_json({"chosen": build_picks(PICK_IDS), "not": build_picks(["event_01"])}),
        "unparseable",
    ),
    "repeated_key": (VALID_JSON.replace("}, {", ", "), "unparseable"),
    "only_reasoning": (f"<think>{VALID_JSON}", "empty"),
    "picks_in_prose": (
        f"1. {TEXT_BY_ID[PICK_IDS[0]]}\n{to_json([COMPATIBILITY_NOTE])}",
        "unparseable",
    ),
    "notes_as_picks": (
        to_json([{"text": TEXT_BY_ID[i]} | COMPATIBILITY_NOTE for i in PICK_IDS]),
        "unmatched_pick",
    ),
    "last_key_unknown": (
        to_json([*build_picks(PICK_IDS), {"text": TEXT_BY_ID["event_01"]}]),
        "unmatched_pick",
    ),
    "truncated_in_key": (to_json(build_picks(PICK_IDS))[:-1] + ', {"const', "unparseable"),
    "truncated_after_pick": (to_json(build_picks(PICK_IDS))[:-1], "unparseable"),
    "ellipsis_in_array": (VALID_JSON.replace('{"compat', '..., {"compat'), "unparseable"),
    "only_rejected_pick_objects": (
        to_json({"selected": [], "rejected": build_picks(PICK_IDS)}),
        "unparseable",
    ),
    "final_as_strings": (
        f"Draft: {DRAFT_JSON} Final: {to_json([TEXT_BY_ID[PICK_IDS[1]]])}",
        "unparseable",
    ),
    "picks_only_in_reasoning": (f"Okay. <think>{VALID_JSON}</think>I pick none.", "unparseable"),
    "empty_error_list": (to_json({"error": []}), "unparseable"),
    "only_rejected_picks": (to_json({"rejected": build_picks(PICK_IDS)}), "unparseable"),
    "unknown_field": (to_json([i | {"keep": "no"} for i in build_picks(PICK_IDS)]), "unparseable"),
    "rejected_picks_in_comment": (
        VALID_JSON.replace("}, {", "}, // runners-up\n{", 1),
        "unparseable",
    ),
    "retracted": (f"{VALID_JSON}\nThe last of them does not count.", "unparseable"),
    "a_number": ("42", "unparseable"),
    "error_object": (to_json({"error": "I cannot."}), "unparseable"),
    "error_object_with_list": (to_json({"error": "I cannot.", "details": []}), "unparseable"),
    "unknown_key": (VALID_JSON.replace('"constraint"', '"choice"'), "unmatched_pick"),
    "one_key_misspelt": (VALID_JSON.replace('"constraint"', '"constriant"', 1), "unmatched_pick"),
    "positions": ("[1, 2, 3]", "unmatched_pick"),
    "first_words_only": (
        to_json(build_picks(PICK_IDS, transform=lambda text: text[:30])),
        "unmatched_pick",
    ),
    "deeply_nested": ("[" * 200_000 + "]" * 200_000, "unparseable"),
    "oversized_array": (to_json([{"constraint": f"x{n}"} for n in range(130_000)]), "unparseable"),
    "many_lists": (to_json([[]] * 240_000), "unparseable"),
    "deeply_nested_notes": ('{"compatibility":' * 11_000 + "1" + "}" * 11_000, "unparseable"),
    "deep_and_malformed": ('[{"constraint": ' * 50_000 + '"x"}', "unparseable"),
    "long_and_malformed": ('[{"constraint": "' + 'a" "' * 40_000 + '"}]', "unparseable"),
}
SHARED_CASES = {case["id"]: case for case in parsing_cases.CASES if case["ask"] == "2-1"}
PROSE_RESPONSES = [
    "\n".join(f"- {TEXT_BY_ID[i]}" for i in PICK_IDS),
    "I take Baldwin and three others.",
]
MUTATIONS = [
    mutation
    for final_text in (
        VALID_JSON,
        json.dumps({"selections": build_picks(PICK_IDS), **COMPATIBILITY_NOTE}, indent=1),
    )
    for mutation in parsing_cases.generate_mutations(
        random.Random(final_text), final_text, DRAFT_JSON, PROSE_RESPONSES, 30
    )
]


def generate_edits(rng, text):
    """Yield typos, truncations, and deleted, repeated, negated or substituted words."""
    words, offset = text.split(), rng.randrange(len(text))
    word_index, letter = rng.randrange(len(words)), rng.choice("abcdefghijklmnopqrstuvwxyz")
    random_word = rng.choice(rng.choice(list(TEXT_BY_ID.values())).split())
    yield text[:offset] + text[offset + 1 :]
    yield text[:offset] + letter + text[offset:]
    yield text[:offset] + letter + text[offset + 1 :]
    yield text[:offset] + text[offset : offset + 2][::-1] + text[offset + 2 :]
    yield text[: max(offset, 3)]
    for replacement in ([], [words[word_index]] * 2, ["un" + words[word_index]], [random_word]):
        yield " ".join(words[:word_index] + replacement + words[word_index + 1 :])


def generate_sibling_substitutions(text):
    """Yield `text` with one word from a constraint that has the same word count."""
    words = text.split()
    for sibling_words in map(str.split, TEXT_BY_ID.values()):
        if len(sibling_words) == len(words) and sibling_words[:2] == words[:2]:
            for word_index in range(len(words)):
                yield " ".join(
                    [*words[:word_index], sibling_words[word_index], *words[word_index + 1 :]]
                )


@pytest.fixture(scope="module")
def parsed_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("parsing"))
    plan = load_plan(workspace.write("s.toml", 'instructions = ["basic"]\nreplications = 1000'))
    arms = {(arm.factors["condition"], arm.factors["element"]): arm for arm in plan.arms}
    cases = {
        format_case["form"]: (
            "1-2",
            format_case["offered"].title(),
            chat_body(format_case["answer"], format_case["finish_reason"]),
        )
        for format_case in RESPONSE_FORMATS
    }
    for case_name, (condition, element, _) in SMOLLM2_CASES.items():
        cases[case_name] = (
            condition,
            element,
            (DATA_DIRECTORY / f"smollm2_answers/{case_name}.json").read_text(),
        )
    for case_name, text in (
        VALID_RESPONSES | {case_name: text for case_name, (text, _) in INVALID_RESPONSES.items()}
    ).items():
        cases[case_name] = "2-1", None, chat_body(text)
    ids_by_element = {
        e: [f"{e}_0{n}" for n in range(1, 6)] for e in ("event", "style", "character", "setting")
    }
    cases["by_element"] = (
        "3",
        None,
        chat_body(to_json({e: build_picks(ids) for e, ids in ids_by_element.items()})),
    )
    cases["labelled"] = (
        "1-1",
        "Event",
        chat_body(to_json(build_picks(["event_01"], transform="Event: {}".format))),
    )
    cases["empty_selection"] = (
        "2-1",
        None,
        chat_body(f"```json\n{to_json([COMPATIBILITY_NOTE])}\n```"),
    )
    cases |= {
        case_name: ("2-1", None, parsing_cases.build_body(case))
        for case_name, case in SHARED_CASES.items()
    }
    for case_index, (text, _) in enumerate(MUTATIONS):
        cases[case_index] = "2-1", None, chat_body(text, ["stop", None][case_index % 3 == 0])
    fixed_count_text = to_json([*build_picks(ids_by_element["event"]), COMPATIBILITY_NOTE])
    cases["trailing_prose"] = (
        "1-2",
        "Event",
        chat_body(f"{fixed_count_text}\nEach raises the stakes."),
    )
    cases["trailing_pick"] = (
        "1-2",
        "Event",
        chat_body(f"{fixed_count_text}\nBetter: {TEXT_BY_ID['event_09']}"),
    )
    rng = random.Random(1)
    for constraint_id, text in TEXT_BY_ID.items():
        edited_texts = {e for _ in range(8) for e in generate_edits(rng, text)} | set(
            generate_sibling_substitutions(text)
        )
        # Exclude edits that equal another constraint's text, because those matches are correct.
        picks = [{"constraint": e} for e in sorted(edited_texts - set(TEXT_BY_ID.values()))]
        cases[f"edits of {constraint_id}"] = "2-1", None, chat_body(to_json(picks))
    requests = {
        case_name: plan.build_request(arms[condition, element], str(replication))
        for replication, (case_name, (condition, element, _)) in enumerate(cases.items(), 1)
    }
    workspace.store(plan, [(requests[case_name], case[2]) for case_name, case in cases.items()])
    workspace.run("build")
    rows = workspace.sql(
        """select run_id, any_value(status),
            coalesce(list(constraint_id order by pick_number) filter (pick_number > 0), [])
        from runs left join selections using (run_id) group by run_id"""
    )
    results_by_run = {run_id: (status, picks) for run_id, status, picks in rows}
    workspace.results = {
        case_name: results_by_run[request.id] for case_name, request in requests.items()
    }
    return workspace


@pytest.mark.parametrize(
    "format_case", RESPONSE_FORMATS, ids=lambda format_case: format_case["form"]
)
def test_response_format_parses_to_expected_status_and_picks(parsed_workspace, format_case):
    assert parsed_workspace.results[format_case["form"]] == (
        format_case["status"],
        format_case["picks"] or [],
    )


@pytest.mark.parametrize("case_name", SMOLLM2_CASES)
def test_recorded_smollm2_response_has_expected_status(parsed_workspace, case_name):
    assert parsed_workspace.results[case_name][0] == SMOLLM2_CASES[case_name][2]


@pytest.mark.parametrize("case_name", VALID_RESPONSES)
def test_equivalent_formats_parse_to_same_picks(parsed_workspace, case_name):
    assert parsed_workspace.results[case_name] == ("valid", PICK_IDS)


@pytest.mark.parametrize("case_name", INVALID_RESPONSES)
def test_ambiguous_responses_are_invalid(parsed_workspace, case_name):
    assert parsed_workspace.results[case_name][0] == INVALID_RESPONSES[case_name][1]


@pytest.mark.parametrize("case_name", SHARED_CASES)
def test_shared_case_parses_to_expected_result(parsed_workspace, case_name):
    (status, picks), case = parsed_workspace.results[case_name], SHARED_CASES[case_name]
    if status not in case.get("or_status", []):
        assert (status, picks if status == "valid" else None) == (
            case["expected"]["status"],
            case["expected"].get("picks"),
        )


def test_mutations_never_parse_to_different_picks(parsed_workspace):
    for case_index, (text, must_parse) in enumerate(MUTATIONS):
        if must_parse or parsed_workspace.results[case_index][0] == "valid":
            assert parsed_workspace.results[case_index] == ("valid", PICK_IDS), text


def test_trailing_prose_is_allowed_with_fixed_count_unless_it_adds_picks(parsed_workspace):
    assert (
        parsed_workspace.results["trailing_prose"][0],
        parsed_workspace.results["trailing_pick"][0],
    ) == (
        "valid",
        "unparseable",
    )


def test_grouped_labeled_and_empty_selections_are_valid(parsed_workspace):
    assert parsed_workspace.results["by_element"][0] == "valid"
    assert parsed_workspace.results["labelled"] == ("valid", ["event_01"])
    assert parsed_workspace.results["empty_selection"] == ("valid", [])


def test_edited_text_never_matches_different_constraint(parsed_workspace):
    for constraint_id in TEXT_BY_ID:
        assert parsed_workspace.results[f"edits of {constraint_id}"][1] in ([], [constraint_id])
    assert parsed_workspace.sql(
        "select count(*) from intermediate.int_picks where match_method = 'typo'"
    ) > [(1000,)]


def test_positions_reasons_and_notes_align_with_picks(parsed_workspace):
    assert parsed_workspace.sql(
        "select count(*) from selections anti join offered_options"
        " using (run_id, constraint_id, list_position)"
    ) == [(0,)]
    assert parsed_workspace.sql(
        "select distinct constraint_id from selections where reason like 'A moment later%'"
    ) == [("event_35",)]
    notes = parsed_workspace.sql("select compatibility from compatibility_notes")
    assert notes.count(("They agree.",)) > 35
