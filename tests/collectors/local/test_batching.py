"""Batch scheduling, on tiny random networks."""

import threading

import numpy as np
import pytest

from storyprobe_collectors.errors import UserError

torch = pytest.importorskip("torch")

from transformers import AutoConfig, AutoModelForCausalLM  # noqa: E402

from storyprobe_collectors.providers.local import batching  # noqa: E402
from storyprobe_collectors.providers.local.completion import Completion, Sampler  # noqa: E402

pytestmark = pytest.mark.xdist_group("local")

TIMEOUT_SECONDS = 60
BASE_CONFIG = {
    "vocab_size": 50,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "initializer_range": 0.2,
    **dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 0),
}
LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [8.0] * 4}
ARCHITECTURE_CONFIGS = {
    "llama": {},
    "gemma3_text": {"sliding_window": 9, "layer_types": ["sliding_attention", "full_attention"]},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "mamba": {},
    "phi3": {"original_max_position_embeddings": 28, "rope_parameters": LONGROPE},
}


class RecordingSampler(Sampler):
    def __init__(self, seed):
        super().__init__(temperature=1, top_p=1, seed=seed)
        self.logits = []

    def sample_token(self, logits, tokens):
        self.logits.append(logits.copy())
        return super().sample_token(logits, tokens)


@pytest.fixture(autouse=True)
def lengthen_batch_window(monkeypatch):
    """Keep batch composition deterministic under high CPU load."""
    monkeypatch.setattr(batching, "BATCH_WINDOW_SECONDS", 0.1)


def create_network(architecture="llama"):
    torch.manual_seed(1)
    config = AutoConfig.for_model(architecture, **BASE_CONFIG | ARCHITECTURE_CONFIGS[architecture])
    network = AutoModelForCausalLM.from_config(config).eval()
    network.generation_config.eos_token_id = None
    return network


def create_completion(prompt_length, max_tokens=6):
    prompt_tokens = np.random.default_rng(prompt_length).integers(50, size=prompt_length).tolist()
    return Completion(
        prompt_tokens,
        max_tokens,
        stop_tokens=set(),
        sampler=RecordingSampler(seed=prompt_length),
        decoder=None,
    )


def run_completions(network, completions):
    """Return the error of each completion, or None if it succeeded."""
    scheduler = batching.BatchScheduler(network)
    futures = [scheduler.submit(completion) for completion in completions]
    batching.EXECUTOR.submit(lambda: None).result(TIMEOUT_SECONDS)  # Waits for the batches.
    return [future.exception(timeout=0) for future in futures]


def record_input_shapes(network):
    input_shapes = []
    embeddings = network.get_input_embeddings()
    embeddings.register_forward_pre_hook(
        lambda _, inputs: input_shapes.append(tuple(inputs[0].shape))
    )
    return input_shapes


@pytest.mark.parametrize("architecture", ARCHITECTURE_CONFIGS)
def test_batched_logits_equal_uncached_logits_of_each_sequence(architecture):
    network = create_network(architecture)
    completions = [create_completion(length) for length in (37, 25, 3, 7)]
    assert not any(run_completions(network, completions))
    for completion in completions:
        assert len(completion.output_tokens) == 6
        for index, logits in enumerate(completion.sampler.logits):
            tokens = completion.prompt_tokens + completion.output_tokens[:index]
            with torch.no_grad():
                expected_logits = network(torch.tensor([tokens])).logits[0, -1].numpy()
            assert logits == pytest.approx(expected_logits, abs=1e-4)


def test_batches_respect_token_budget_and_padding_limit(monkeypatch):
    monkeypatch.setattr(batching, "MAX_BATCH_TOKENS", 30)
    monkeypatch.setattr(batching, "PADDABLE_LENGTHS", range(9))
    network = create_network()
    input_shapes = record_input_shapes(network)
    prompt_lengths = (5, 12, 40, 6, 13, 12, 7, 8)
    run_completions(network, [create_completion(length, max_tokens=1) for length in prompt_lengths])
    assert input_shapes == [(3, 7), (2, 12), (1, 40), (1, 13), (1, 8)]


def test_finished_completion_resolves_before_its_batch_ends():
    network = create_network()
    input_shapes = record_input_shapes(network)
    short_completion = create_completion(5, max_tokens=2)
    step_counts = []
    short_completion.finish_reason.add_done_callback(
        lambda _: step_counts.append(len(input_shapes))
    )
    run_completions(network, [short_completion, create_completion(6, max_tokens=9)])
    assert step_counts == [2]
    assert [row_count for row_count, _ in input_shapes] == [2] * 9


@pytest.mark.parametrize("stage", ["forward", "sampling"])
def test_failing_completion_does_not_affect_its_batch(stage):
    network = create_network()
    reference_completion = create_completion(5)
    run_completions(network, [reference_completion])
    failing_completion = create_completion(7)
    if stage == "forward":
        failing_completion.prompt_tokens[0] = BASE_CONFIG["vocab_size"]
    else:
        sample = Sampler(temperature=1, top_p=1, seed=1).sample_token
        failing_completion.sampler.sample_token = lambda logits, ids: sample(logits * np.nan, ids)
    batched_completion = create_completion(5)
    errors = run_completions(network, [failing_completion, batched_completion])
    assert isinstance(errors[0], UserError)
    assert errors[1] is None
    assert batched_completion.output_tokens == reference_completion.output_tokens


def test_cancellation_interrupts_prefill():
    network = create_network()
    cancelled_completion = create_completion(5)
    first_layer, last_layer = network.model.layers
    first_layer_ran = threading.Event()
    last_layer_lengths = []

    def cancel_completion(*_):
        cancelled_completion.finish_reason.cancel()
        first_layer_ran.set()

    first_layer.register_forward_hook(cancel_completion)
    last_layer.register_forward_hook(lambda *args: last_layer_lengths.append(args[-1].shape[1]))
    batching.BatchScheduler(network).submit(cancelled_completion)
    assert first_layer_ran.wait(TIMEOUT_SECONDS)
    assert run_completions(network, [create_completion(7, max_tokens=1)]) == [None]
    assert last_layer_lengths == [7]
