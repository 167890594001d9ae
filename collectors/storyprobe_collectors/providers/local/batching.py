"""Groups concurrent completions into batches for transformers' `generate`."""

import inspect
import re
import time
from concurrent.futures import CancelledError, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import ExitStack, suppress

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, GradientCheckpointingLayer, PreTrainedModel

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.providers.local.completion import Completion

MAX_BATCH_TOKENS = 16_384
# Longer prompts are batched only at equal length, because padding disables causal-only attention.
PADDABLE_LENGTHS = range(1024)
BATCH_WINDOW_SECONDS = 0.05
# Runs every forward pass of every model. One thread suffices, because torch uses every core.
EXECUTOR = ThreadPoolExecutor(1)


class BatchScheduler:
    def __init__(self, network: PreTrainedModel) -> None:
        self._network = network
        self._queue: list[Completion] = []
        # Left padding requires position_ids, and a RoPE type that ignores the batch's longest row.
        has_positions = "position_ids" in inspect.signature(network.forward).parameters
        has_dynamic_rope = re.search(r'type": "(longrope|dynamic)"', str(network.config))
        self._paddable_lengths = PADDABLE_LENGTHS if has_positions and not has_dynamic_rope else ()

    def submit(self, completion: Completion) -> Future[str]:
        self._queue.append(completion)
        EXECUTOR.submit(self._run_next_batch)
        return completion.finish_reason

    def _run_next_batch(self) -> None:
        queued_count = 0
        while queued_count < len(self._queue):  # Wait until requests stop arriving.
            queued_count = len(self._queue)
            time.sleep(BATCH_WINDOW_SECONDS)
        if not queued_count:
            return
        first_length = len(self._queue[0].prompt_tokens)
        can_pad = first_length in self._paddable_lengths
        allowed_lengths = self._paddable_lengths if can_pad else [first_length]
        batch = [item for item in self._queue if len(item.prompt_tokens) in allowed_lengths]
        max_length = max(len(completion.prompt_tokens) for completion in batch)
        batch = batch[: max(1, MAX_BATCH_TOKENS // max_length)]
        for completion in batch:
            self._queue.remove(completion)
        self._run_batch(batch)

    def _run_batch(self, batch: list[Completion]) -> None:
        """If the batch fails, resume each completion separately to isolate the error."""
        try:
            return _generate_batch(self._network, batch)
        except Exception as error:
            message = str(error) if isinstance(error, UserError) else f"generate failed: {error!r}"
        for completion in batch:
            if len(batch) == 1:
                with suppress(InvalidStateError):  # The request was cancelled.
                    completion.finish_reason.set_exception(UserError(message))
            elif not completion.finish_reason.done():
                self._run_batch([completion])


def _generate_batch(network: PreTrainedModel, batch: list[Completion]) -> None:
    """Run `generate`, forcing in each row the token that the row's completion chooses."""

    def force_tokens(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        scores = torch.zeros_like(logits)
        for index, completion in enumerate(batch):
            if not completion.finish_reason.done():
                try:
                    completion.append_token(logits[index].cpu().numpy())
                except UserError as error:
                    completion.finish_reason.set_exception(error)
            scores[index, completion.output_tokens[-1:]] = 1
        return scores

    def abort_if_done(*_: object) -> None:
        if all(completion.finish_reason.done() for completion in batch):
            raise CancelledError

    sequences = [
        torch.tensor(item.prompt_tokens + item.output_tokens, device=network.device)
        for item in batch
    ]
    padded_tokens = pad_sequence(sequences, batch_first=True, padding_value=-1, padding_side="left")
    config = GenerationConfig(max_new_tokens=max(completion.max_tokens for completion in batch))
    with ExitStack() as hook_stack, suppress(CancelledError):
        # Checking before every layer, not every step, lets cancellation interrupt a long prefill.
        for module in network.modules():
            if module is network or isinstance(module, GradientCheckpointingLayer):
                hook_stack.enter_context(module.register_forward_pre_hook(abort_if_done))
        mask = (padded_tokens >= 0).long()
        network.generate(padded_tokens * mask, config, [force_tokens], attention_mask=mask)
