"""The response schema of structured models."""

import pytest

from storyprobe.io.library import load_library
from storyprobe.pipeline.studies import load_plan
from storyprobe.tasks.selection.answer_format import build_schema
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.storage import warehouse


@pytest.mark.parametrize(
    ("host", "is_constrained"),
    [
        ("127.0.0.1:8080", True),
        ("localhost:11434", True),
        ("192.168.1.20:8000", True),
        ("gpu-box.local:8000", True),
        ("openrouter.ai", False),
        ("mine.openai.azure.com", False),
    ],
)
def test_only_private_server_schema_has_enum_and_item_limits(host, is_constrained):
    base_url = f"https://{host}/v1"
    model = ModelConfig(
        name="m", provider="openai-compatible", model="m", base_url=base_url, structured=True
    )
    constraints = list(load_library().constraints)
    factors = {"answer_format": "numbers", "budget": 20, "quota": None}
    hosted_schema = build_schema(
        ModelConfig(name="m", provider="anthropic", model="m"), factors, constraints
    )
    assert "enum" not in str(hosted_schema) and "minItems" not in str(hosted_schema)
    schema = build_schema(model, factors, constraints)
    assert (schema != hosted_schema) == ("enum" in str(schema)) == is_constrained
    assert "x-distinct" not in str(schema)


def test_model_with_stored_text_enum_schema_is_blocked(workspace):
    model_toml = 'name = "m"\nprovider = "openai-compatible"\nmodel = "m"\nstructured = true'
    study_path = workspace.write(
        "s.toml", f'[[models]]\n{model_toml}\nbase_url = "https://host.example/v1"'
    )
    workspace.store(load_plan(study_path), [])
    assert "will not be collected" not in workspace.run("plan", study_path)
    with warehouse.open_read_write(workspace.path) as db:
        db.execute("""update raw.arms set response_schema = '{"maxItems": 20}'""")
    assert "decoded over the constraints' texts" in workspace.run("plan", study_path)
