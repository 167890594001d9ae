"""Expanding a selection study to requests, and simulating their responses."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyprobe.pipeline.studies import load_plan
from storyprobe.tasks.randomness import shuffle_items
from storyprobe.tasks.selection.simulator import sample_indices
from storyprobe.tasks.selection.true_weights import compute_weights
from storyprobe_collectors.errors import UserError
from tests.workspace import ROOT

MINIMAL_STUDY_TOML = 'name = "s"\nreplications = 2\n'


def load_study_plan(workspace, study_toml):
    return load_plan(workspace.write("s.toml", study_toml))


def build_requests(plan):
    requests = (plan.build_request(arm, unit) for arm in plan.arms for unit in plan.list_units(arm))
    return {request.id: request for request in requests}


def test_demo_has_published_design():
    plan = load_plan(ROOT / "studies/demo.toml")
    run_counts = Counter()
    for arm in plan.arms:
        run_counts[arm.factors["condition"], arm.factors["stage"]] += len(plan.list_units(arm))
    assert run_counts == {
        ("1-1", 1): 2160,
        ("1-2", 1): 2160,
        ("2-1", 1): 540,
        ("2-2", 1): 540,
        ("3", 1): 540,
        ("2-2", 2): 2880,
    }


def test_request_id_and_option_order_are_stable(workspace):
    # Stored runs depend on these values: changing them would orphan the stored responses.
    plan = load_study_plan(workspace, MINIMAL_STUDY_TOML + 'conditions = ["2-2"]')
    request = plan.build_request(plan.arms[0], "1")
    assert (request.id, request.options[:5]) == ("d23d95cb33753885-1", [171, 151, 176, 186, 178])


@given(st.lists(st.integers(), unique=True), st.integers())
def test_shuffle_is_permutation(items, seed):
    assert sorted(shuffle_items(items, seed)) == sorted(items)


def test_each_run_has_distinct_option_order(workspace):
    option_orders = [
        tuple(request.options)
        for request in build_requests(load_study_plan(workspace, MINIMAL_STUDY_TOML)).values()
    ]
    assert len(set(option_orders)) == len(option_orders) == 66


def test_extending_study_preserves_existing_requests(workspace):
    model_toml = '[[models]]\nname = "a"\n'
    original_requests = build_requests(load_study_plan(workspace, MINIMAL_STUDY_TOML + model_toml))
    extended_toml = (
        'name = "s"\nreplications = 3\nstage2_replications = 1\n[[models]]\nname = "b"\n'
    )
    extended_requests = build_requests(
        load_study_plan(workspace, extended_toml + model_toml + "concurrency = 3")
    )
    assert len(extended_requests) == 2 * 3 * (11 * 3 + 1)
    assert all(
        extended_requests[request_id].prompt == request.prompt
        for request_id, request in original_requests.items()
    )


def test_element_labels_appear_only_in_labeled_conditions(workspace):
    for request in build_requests(load_study_plan(workspace, MINIMAL_STUDY_TOML)).values():
        factors = request.arm.factors
        labels = set(re.findall(r"\b(Event|Style|Character|Setting)\b", request.prompt))
        expected_label_count = {"1": 1, "2": 0, "3": 4}[factors["condition"][0]]
        assert len(labels) == expected_label_count
        assert not any(word in request.prompt for word in ("Tone & Mood", "Euro-American", "I|G"))
        assert ("exactly 20" in request.prompt) == (factors["condition"] == "2-2")
        assert request.prompt.count("\n- Write like") in (0, 10)


def test_prompt_lists_options_in_recorded_order(workspace):
    plan = load_study_plan(workspace, MINIMAL_STUDY_TOML)
    for request in build_requests(plan).values():
        texts = [plan.design.library.constraints[ordinal - 1].text for ordinal in request.options]
        offsets = [request.prompt.index(f"- {text}") for text in texts]
        assert offsets == sorted(offsets)


def test_custom_templates_override_built_ins_per_file(workspace):
    workspace.write("custom/2-2.txt", 'Pick {k} of {{n}} as {"a": 1}:\n{constraints}')
    workspace.write("custom/instructions/terse.txt", "Be terse.")
    study_toml = 'prompts = "custom"\ninstructions = ["terse"]\nconditions = ["2-2", "3"]'
    plan = load_study_plan(workspace, MINIMAL_STUDY_TOML + study_toml)
    custom_request, built_in_request = (plan.build_request(arm, "1") for arm in plan.arms)
    assert custom_request.prompt.startswith('Pick 20 of 200 as {"a": 1}:\n- ')
    assert custom_request.arm.system_prompt == "Be terse."
    assert built_in_request.prompt.startswith("You are planning a story.")


@pytest.mark.parametrize(
    ("filename", "template", "expected_message"),
    [
        ("2-2.txt", "No list here.", "{constraints} is missing"),
        ("2-2.txt", "{constraints} {exmple}", "Did you mean 'example'"),
        ("2-1.txt", "{constraints} {k}", "unknown placeholder {k}"),
        ("2_2.txt", "{constraints}", "Did you mean '2-2.txt'"),
    ],
)
def test_invalid_prompt_directory_is_rejected(workspace, filename, template, expected_message):
    workspace.write(f"custom/{filename}", template)
    with pytest.raises(UserError) as error:
        load_study_plan(workspace, MINIMAL_STUDY_TOML + 'prompts = "custom"')
    assert expected_message in str(error.value)


def test_local_schema_enumerates_offered_numbers(workspace):
    model_toml = """[[models]]
        name = "m"
        provider = "openai-compatible"
        model = "m"
        base_url = "http://127.0.0.1:9/v1"
        structured = true"""
    plan = load_study_plan(workspace, MINIMAL_STUDY_TOML + 'conditions = ["1-2"]\n' + model_toml)
    request = plan.build_request(plan.arms[0], "1")
    array_schema = request.schema["properties"]["selections"]
    assert (array_schema["minItems"], array_schema["maxItems"]) == (5, 5)
    assert array_schema["items"]["enum"] == list(range(1, 51))
    assert f"50. {plan.design.library.constraints[request.options[-1] - 1].text}" in request.prompt


@pytest.mark.parametrize(
    ("study_toml", "expected_message"),
    [
        ("replicatons = 3", "unknown key 'replicatons'. Did you mean 'replications'?"),
        ('[[models]]\nname = "a"\ntemprature = 1', "models #1: unknown key 'temprature'. Did"),
        ('task = "selecton"', "Did you mean 'selection'?"),
        ('instructions = ["qualty"]', "Did you mean 'quality'?"),
        ('conditions = ["2-3"]', "conditions #1"),
        ("k = 201", "only 200 constraints"),
        ("k_per_element = 51", "only 50 constraints"),
        ('name = "../x"', "name"),
        ("seed = ", "line 1"),
        ('[[models]]\nname = "a"\n[[models]]\nname = "a"', "two models are named 'a'"),
    ],
)
def test_invalid_study_file_error_includes_cause(workspace, study_toml, expected_message):
    workspace.write("s.toml", study_toml + "\n")
    assert expected_message in workspace.run("collect", "s.toml", code=1)
    assert not workspace.path.exists()


@pytest.mark.parametrize(
    ("changed_setting", "expected_message"),
    [
        ("seed = 2", "the seed was 1, now 2"),
        ("k = 19", "K in condition 2-2 was 20, now 19"),
        ('prompts = "custom"', "the prompt of condition 2-2"),
        ('[[models]]\nname = "simulated"\ntemperature = 0.5', "temperature was unset, now 0.5"),
    ],
)
def test_changed_request_settings_are_rejected_before_sending(
    workspace, changed_setting, expected_message
):
    study_toml = MINIMAL_STUDY_TOML + 'conditions = ["2-2"]\n'
    workspace.write("custom/2-2.txt", "{constraints}")
    workspace.run("collect", workspace.write("s.toml", study_toml))
    assert expected_message in workspace.run(
        "collect", workspace.write("s.toml", study_toml + changed_setting), code=1
    )
    workspace.run("collect", workspace.write("s.toml", study_toml))
    assert workspace.sql("select count(*) from raw.attempts") == [(6,)]


def test_mean_weight_ratios_equal_configured_ratios():
    plan = load_plan(ROOT / "studies/demo.toml")
    weights = np.array(list(compute_weights(plan.study, plan.design.library).values()))
    log_rates = np.log(weights.reshape(18, 4, 50).mean(axis=2))
    assert np.exp((log_rates - log_rates[:, :1]).mean(axis=0)) == pytest.approx(
        [1, 1.67, 1.10, 1.05]
    )
    assert log_rates.std(axis=0).min() > 0.02


def test_sampled_indices_are_distinct_and_proportional_to_weights():
    rng, weights = np.random.default_rng(1), np.array([1.0, 1, 2, 4, 40])
    samples = [sample_indices(weights, 2, rng) for _ in range(4000)]
    assert all(len(set(sample)) == 2 for sample in samples)
    inclusion_rates = np.bincount(np.ravel(samples)) / 4000
    assert inclusion_rates == pytest.approx([1 / 8, 1 / 8, 1 / 4, 1 / 2, 1], abs=0.025)


def test_simulated_reason_has_simulated_prefix(workspace):
    plan = load_study_plan(
        workspace, MINIMAL_STUDY_TOML + "[simulation]\nmessy_share = 0\nbad_share = 0"
    )
    text, _ = plan.simulate_response(plan.build_request(plan.arms[0], "1"), 0)
    assert json.loads(text)[0]["reason"].startswith("Simulated")
