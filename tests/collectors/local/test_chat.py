"""`TransformersProvider`, on SmolLM2 and on a random network with SmolLM2's tokenizer.

The random network ignores its prompt, so only the decoder can make its output match a schema.
"""

import asyncio
import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.providers.local.chat import TransformersProvider
from tests.workspace import Workspace

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.xdist_group("local")

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
LIBRARY = "element,category,text\n" + "".join(
    f"{element},c,{element} {index}\n" for element in ("Event", "Style") for index in range(6)
)
STUDY = """
task = "selection"
library = "library.csv"
conditions = ["2-1", "2-2", "3"]
instructions = ["basic"]
k = 12
k_per_element = 2
[[models]]
name = "m"
provider = "transformers"
model = "{}"
structured = true
"""
STORY = 'Ann didn\'t wait. "Go," she said,\nand the café went dark.'


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("local"))
    directory = workspace.directory / "tiny"
    torch.manual_seed(1)
    size_config = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.LlamaConfig(vocab_size=49152, num_attention_heads=2, **size_config)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(directory)
    transformers.AutoTokenizer.from_pretrained(SMOLLM2).save_pretrained(directory)
    workspace.write("library.csv", LIBRARY)
    return workspace


@pytest.fixture(scope="module")
def plan(workspace):
    return create_plan(workspace, "tiny")


@pytest.fixture(scope="module")
def provider(plan):
    return create_provider(plan)


def create_plan(workspace, model, settings="extra_body = { text_tokens = 3 }"):
    return load_plan(workspace.write("s.toml", STUDY.format(model) + settings))


def create_provider(plan):
    return TransformersProvider(plan.study.models[0], plan.study.seed)


def send_requests(provider, requests, response_index=0, **settings):
    provider = TransformersProvider(provider.model.model_copy(update=settings), seed=1)

    async def gather_responses():
        return await asyncio.gather(
            *(provider.send(request, response_index) for request in requests)
        )

    return [json.loads(response.body) for response in asyncio.run(gather_responses())]


def get_content(body):
    return body["choices"][0]["message"]["content"]


def parse_content(body):
    return json.loads(get_content(body))


def build_requests(plan, schema, request_count=1, prompt="Go."):
    template_request = plan.build_request(plan.arms[0], "1")
    return [
        replace(template_request, unit=str(i), prompt=prompt, schema=schema)
        for i in range(request_count)
    ]


def build_object_schema(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def copy_model(workspace, name, config_overrides, omitted_file=""):
    directory = workspace.directory / name
    directory.mkdir()
    for path in (workspace.directory / "tiny").iterdir():
        if path.name not in ("config.json", omitted_file):
            (directory / path.name).symlink_to(path)
    config = json.loads((workspace.directory / "tiny/config.json").read_text())
    (directory / "config.json").write_text(json.dumps(config | config_overrides))
    return directory


def test_selections_are_distinct_and_satisfy_count_and_quotas(plan, provider):
    requests = [plan.build_request(arm, unit) for arm in plan.arms for unit in "123"]
    for request, body in zip(requests, send_requests(provider, requests), strict=True):
        numbers = parse_content(body)["selections"]
        assert numbers and set(numbers) <= set(range(1, 13))
        assert len(set(numbers)) == len(numbers)
        if request.arm.factors["budget"]:
            assert len(numbers) == request.arm.factors["budget"]
        if request.arm.factors["quota"]:
            offered_constraints = plan.design.library.get_constraints(request.options)
            selected_constraints = [offered_constraints[number - 1] for number in numbers]
            assert Counter(item.element for item in selected_constraints) == {
                "Event": 2,
                "Style": 2,
            }
        assert body["choices"][0]["finish_reason"] == "stop"
        assert not body["is_hurried"]


def test_unbounded_selection_array_closes_within_output_limit(plan, provider, monkeypatch):
    lm_head = provider.chat_model.network.lm_head
    bias = torch.zeros(lm_head.out_features)
    bias[provider.chat_model.tokenizer.convert_tokens_to_ids(",")] = 50
    monkeypatch.setattr(lm_head, "forward", lambda states: states @ lm_head.weight.T + bias)
    requests = [plan.build_request(plan.arms[0], "1")]
    [unlimited_body] = send_requests(provider, requests)
    assert sorted(parse_content(unlimited_body)["selections"]) == list(range(1, 13))
    [limited_body] = send_requests(provider, requests, max_output_tokens=40)
    assert 0 < len(parse_content(limited_body)["selections"]) < 12
    assert limited_body["is_hurried"]


def test_unconstrained_string_closes_after_text_tokens(plan, provider):
    schema = build_object_schema(reason={"type": "string", "minLength": 1})
    for body in send_requests(provider, build_requests(plan, schema, request_count=6)):
        assert 0 < len(parse_content(body)["reason"].split()) <= 5


def test_quotations_numbers_and_prefix_items_match_schema(plan, provider):
    quote_schema = {"type": "string", "x-quotes": STORY}
    second_quote_schema = quote_schema | {"x-quotes": "Other words"}
    score_schema = {"type": "number", "minimum": 0, "maximum": 1}
    items = [
        build_object_schema(
            number={"const": 1}, evidence=quote_schema | {"minLength": 1}, score=score_schema
        ),
        build_object_schema(number={"const": 2}, score=score_schema, evidence=second_quote_schema),
    ]
    array_schema = {"type": "array", "prefixItems": items, "minItems": 2, "maxItems": 2}
    bodies = send_requests(
        provider, build_requests(plan, build_object_schema(checks=array_schema), request_count=12)
    )
    checks = [parse_content(body)["checks"] for body in bodies]
    for first_check, second_check in checks:
        assert (first_check["number"], second_check["number"]) == (1, 2)
        assert first_check["evidence"] in STORY and first_check["evidence"][0].isalpha()
        assert second_check["evidence"] in ("", "Other", "words", "Other words")
        assert 0 <= first_check["score"] <= 1 and len(str(second_check["score"])) < 12
    assert len({first_check["evidence"] for first_check, _ in checks}) > 5


def test_json_closes_within_output_limit(plan, provider):
    string_schema = {"type": "string"}
    schema = build_object_schema(words={"type": "array", "items": string_schema}, end=string_schema)
    bodies = send_requests(
        provider, build_requests(plan, schema, request_count=8), max_output_tokens=44
    )
    assert all("end" in parse_content(body) for body in bodies)
    assert any(body["is_hurried"] for body in bodies)
    assert max(body["usage"]["completion_tokens"] for body in bodies) <= 44


def test_output_limit_too_small_for_schema_is_rejected(plan, provider):
    with pytest.raises(UserError, match=r"max_output_tokens.*\b30\b"):
        send_requests(provider, [plan.build_request(plan.arms[1], "1")], max_output_tokens=30)


def test_output_depends_on_request_seed_and_not_on_batch(plan, provider):
    requests = build_requests(plan, schema=None, request_count=3)
    requests[0] = replace(requests[0], prompt="A longer prompt, which pads the other rows.")
    batched_bodies = send_requests(provider, requests, max_output_tokens=6)
    assert batched_bodies[1:2] == send_requests(provider, requests[1:2], max_output_tokens=6)
    retried_bodies = send_requests(provider, requests, response_index=1, max_output_tokens=6)
    assert len({get_content(body) for body in batched_bodies + retried_bodies}) == 6
    assert batched_bodies[0]["choices"][0]["finish_reason"] == "length"


def test_prompt_longer_than_context_is_rejected(plan, provider):
    with pytest.raises(UserError, match=r"3,0\d\d.*2,048"):
        send_requests(provider, build_requests(plan, schema=None, prompt="word " * 3000))


def test_forward_error_is_reported_as_user_error(plan, provider, monkeypatch):
    monkeypatch.setattr(provider.chat_model.network.lm_head, "forward", None)
    with pytest.raises(UserError, match="TypeError"):
        send_requests(provider, build_requests(plan, schema=None, request_count=2))


def test_providers_share_weights(plan, provider):
    assert create_provider(plan).chat_model is provider.chat_model


def test_repository_generation_config_is_ignored(workspace, plan, provider):
    directory = copy_model(workspace, "sampling", {}, omitted_file="generation_config.json")
    config = {"num_beams": 2, "suppress_tokens": list(range(40_000)), "eos_token_id": 2}
    (directory / "generation_config.json").write_text(json.dumps(config))
    configured_provider = create_provider(create_plan(workspace, "sampling"))
    requests = build_requests(plan, schema=None)
    [expected_body] = send_requests(provider, requests, max_output_tokens=6)
    [actual_body] = send_requests(configured_provider, requests, max_output_tokens=6)
    assert get_content(actual_body) == get_content(expected_body)


def test_repository_code_is_not_executed_and_revision_hashes_files(workspace, provider):
    marker_path = workspace.directory / "executed"
    config = {"auto_map": {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Model"}}
    for name, overrides in (("known", config), ("unknown", config | {"model_type": "custom"})):
        directory = copy_model(workspace, name, overrides)
        (directory / "custom.py").write_text(f"open({str(marker_path)!r}, 'w')")
    known_provider = create_provider(create_plan(workspace, "known"))
    assert known_provider.chat_model.revision != provider.chat_model.revision
    with pytest.raises(UserError, match="'unknown'"):
        create_provider(create_plan(workspace, "unknown"))
    assert not marker_path.exists()


@pytest.mark.parametrize(
    ("name", "config_overrides", "omitted_file", "expected_pattern"),
    [
        ("base", {}, "chat_template.jinja", "chat_template"),
        ("empty", {}, "model.safetensors", "model.safetensors"),
        ("partial", {"num_hidden_layers": 2}, "", "model.layers.1"),
    ],
)
def test_load_error_names_missing_component(
    workspace, name, config_overrides, omitted_file, expected_pattern
):
    copy_model(workspace, name, config_overrides, omitted_file)
    with pytest.raises(UserError, match=expected_pattern):
        create_provider(create_plan(workspace, name))


@pytest.mark.parametrize(
    ("module", "constructor", "extra"),
    [
        (
            "chat",
            "TransformersProvider(ModelConfig(name='m', provider='transformers', model='m'), 1)",
            "local",
        ),
        ("embedding", "EmbeddingProvider(ModelConfig(name='m', provider='embedding'))", "embed"),
    ],
)
def test_missing_extra_error_includes_install_command(module, constructor, extra):
    script = f"""
import sys
sys.modules |= dict.fromkeys(["torch", "transformers", "llguidance", "onnxruntime", "tokenizers"])
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.providers.local.{module} import *
{constructor}
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    error = result.stderr.splitlines()[-1]
    assert "UserError" in error
    assert f"make install EXTRAS={extra}" in error


def test_greedy_smollm2_output_equals_transformers_generate(workspace):
    from storyprobe_collectors.providers.local.batching import EXECUTOR

    plan = create_plan(workspace, SMOLLM2, "temperature = 0\nmax_output_tokens = 20")
    provider = create_provider(plan)
    [request] = build_requests(plan, schema=None, prompt="What is the capital of France?")
    [body] = send_requests(provider, [request])
    text_by_role = {"system": request.arm.system_prompt, "user": request.prompt}
    messages = [{"role": role, "content": text} for role, text in text_by_role.items()]
    tokenizer = provider.chat_model.tokenizer
    inputs = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt"
    )
    generate = provider.chat_model.network.generate
    [expected_tokens] = EXECUTOR.submit(
        generate, **inputs, do_sample=False, max_new_tokens=6
    ).result()
    assert body["usage"]["prompt_tokens"] == len(expected_tokens) - 6
    assert get_content(body).startswith(tokenizer.decode(expected_tokens[-6:]))
    assert "Paris" in get_content(body)
    name, _, revision = body["model"].partition("@")
    assert (name, len(revision)) == (SMOLLM2, 12)
