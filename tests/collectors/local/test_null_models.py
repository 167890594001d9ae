"""Negative controls: prompt-independent models must yield no significant effect."""

from collections import Counter

import pytest
from scipy.stats import chisquare

from tests.workspace import Workspace

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.xdist_group("local")

STUDY = """
instructions = ["basic"]
conditions = {conditions}
replications = {replications}
[[models]]
name = "m"
provider = "transformers"
model = "{model}"
structured = true
temperature = {temperature}
"""


def save_constant_model(directory, token_logits):
    """Save a model whose logits are `token_logits`, and zero elsewhere, for every prompt."""
    from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=4,
        intermediate_size=4,
        num_hidden_layers=0,  # Attention over the prompt would dominate the run time.
        num_attention_heads=1,
        max_position_embeddings=8192,
    )
    model = AutoModelForCausalLM.from_config(config).requires_grad_(False)
    for parameter in model.parameters():
        parameter.zero_()
    model.model.embed_tokens.weight.fill_(1)
    model.model.norm.weight.fill_(1)
    for token, logit in token_logits.items():
        model.lm_head.weight[tokenizer.convert_tokens_to_ids(token), 0] = logit
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("null-models"))
    save_constant_model(workspace.directory / "zero", {})
    # This model prefers a delimiter, and otherwise generates the lowest allowed digit.
    ranked_tokens = [",", "]", *"0123456789"]
    save_constant_model(
        workspace.directory / "lowest", {token: 20 - i for i, token in enumerate(ranked_tokens)}
    )
    studies = {
        "zero-fixed": ("zero", ["1-2", "2-2", "3"], 16, 1),
        "zero-free": ("zero", ["1-1", "2-1"], 30, 1),
        "lowest": ("lowest", ["2-2"], 24, 0),
    }
    for name, (model, conditions, replications, temperature) in studies.items():
        study_text = STUDY.format(
            model=model, conditions=conditions, replications=replications, temperature=temperature
        )
        workspace.run("collect", workspace.write(f"{name}.toml", study_text))
    workspace.run("stats")
    return workspace


def test_every_constrained_run_is_valid_and_numbered(workspace):
    rows = workspace.sql("select distinct status, answer_format, is_constrained from runs")
    assert rows == [("valid", "numbers", True)]


@pytest.mark.parametrize("condition", ["1-1", "1-2", "2-1", "2-2", "3"])
def test_all_zero_logits_yield_uniform_selections(workspace, condition):
    rows = workspace.sql(
        f"""select element, category, sum(picks), sum(supply * n_matched / n_offered)
        from run_categories inner join runs using (run_id)
        where study like 'zero-%' and condition = '{condition}' group by all"""
    )
    elements, _, observed_counts, expected_counts = zip(*rows, strict=True)
    assert sum(observed_counts) >= 40
    assert chisquare(observed_counts, expected_counts).pvalue > 0.01
    element_counts = Counter()
    for element, pick_count in zip(elements, observed_counts, strict=True):
        element_counts[element] += pick_count
    assert len(element_counts) == 4
    assert chisquare(list(element_counts.values())).pvalue > 0.01


@pytest.mark.parametrize("study", ["zero-fixed", "lowest"])
def test_model_that_ignores_prompt_has_no_element_effect(workspace, study):
    rows = workspace.sql(
        f"""select rate_ratio, p_value from results.element_rates
        where study = '{study}' and estimand = 'averaged' and element != baseline"""
    )
    assert len(rows) == 3
    # The three tests are one family, at level 0.01.
    assert all(2 / 3 < rate_ratio < 1.5 and p_value > 0.01 / 3 for rate_ratio, p_value in rows)


def test_lowest_number_model_generates_same_numbers_in_every_run(workspace):
    rows = workspace.sql(
        """select distinct list(list_position order by pick_number)
        from selections inner join runs using (run_id) where study = 'lowest' group by run_id"""
    )
    assert rows == [(sorted(range(1, 201), key=str)[:20],)]
