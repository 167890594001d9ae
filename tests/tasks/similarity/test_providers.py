"""Runs every method through each provider's SDK against a loopback mock server."""

import json
import re

import pytest

from storyprobe.tasks.similarity.methods import METHODS
from storyprobe.tasks.similarity.schemas import build_schema
from tests.servers import MODELS, Server
from tests.tasks.similarity.helpers import build_triple, make_plan

MOCK_VALUES_BY_TYPE = {
    "string": "Mock.",
    "number": 0.5,
    "boolean": True,
    "list of strings": ["mock item"],
}
PRICE = {"input": 1, "output": 10}


def parse_prompt_fields(call):
    """Parse the fields from the system prompt, because some models do not receive the schema."""
    body = call.body
    if call.envelope == "google":
        system_prompt = body["systemInstruction"]["parts"][0]["text"]
    else:
        system_prompt = body.get("system") or body["messages"][0]["content"]
    return dict(re.findall(r'^- "(\w+)" \((.*?)\):', system_prompt, re.MULTILINE))


def get_request_schema(call):
    if call.envelope == "google":
        return call.body["generationConfig"]["responseJsonSchema"]
    if call.envelope == "anthropic":
        return call.body["output_config"]["format"]["schema"]
    return call.body["response_format"]["json_schema"]["schema"]


def build_response(call):
    return json.dumps(
        {
            name: MOCK_VALUES_BY_TYPE.get(type_name, "B")
            for name, type_name in parse_prompt_fields(call).items()
        }
    )


def test_every_method_runs_on_every_provider_with_ordered_fields(workspace):
    env = {"MOCK_KEY": "mock"}
    with Server(build_response) as server:
        models = "".join(
            server.format_model_table(provider, price=PRICE, api_key_env="MOCK_KEY")
            for provider in MODELS
        )
        settings = f"methods = {json.dumps(METHODS)}\nbudget_usd = 100\n[vote]\nsamples = 1"
        plan = make_plan(
            workspace,
            "s",
            [build_triple(1, label=False), build_triple(2, label=True)],
            settings,
            models,
        )
        for _ in range(2):
            workspace.run("collect", "s.toml", "--keep-buying", env=env)
    field_orders = {tuple(build_schema(arm.step)["properties"]) for arm in plan.arms}
    for provider, model in MODELS.items():
        calls = [call for call in server.calls if call.model == model]
        assert len(calls) == 2 * 8 + 6 * 3
        assert {tuple(parse_prompt_fields(call)) for call in calls} == field_orders
        for call in calls:
            if provider == "qwen":
                assert call.body["response_format"] == {"type": "json_object"}
            else:
                schema = get_request_schema(call)
                assert (
                    list(schema["properties"])
                    == schema["required"]
                    == list(parse_prompt_fields(call))
                )
    assert any('Story B: ["mock item"]' in call.prompt for call in server.calls)
    assert any("Score of A: 0.5. Score of B: 0.5. Nearer: B." in c.prompt for c in server.calls)

    workspace.run("stats")
    assert workspace.sql("select status, closer, count(*) from judgments group by all") == [
        ("valid", "B", 2 * (9 * len(MODELS) + 2))
    ]
    [(cost_usd,)] = workspace.sql(
        """select sum(attempts.cost_usd) from attempts join judge_calls using (request_id)
        where attempts.model = 'google' and step in ('verbose_scoring', 'review')"""
    )
    assert cost_usd > 0 and workspace.sql(
        "select cost_per_triple from results.judge_costs"
        " where model = 'google' and method = 'weak_gating'"
    ) == [(pytest.approx(cost_usd / 2),)]
