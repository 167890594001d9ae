"""The decoding state of one request, with its own random generator."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.providers.local.constrained_decoder import ConstrainedDecoder, TokenIds


class Sampler:
    def __init__(self, temperature: float, top_p: float, seed: int) -> None:
        self._temperature = temperature
        self._top_p = top_p
        self._rng = np.random.default_rng(seed)

    def sample_token(self, logits: NDArray[np.float32], tokens: TokenIds) -> int:
        tokens = tokens[tokens < len(logits)]
        scores = logits[tokens].astype(float)
        if not np.isfinite(scores.max()):
            raise UserError(f"Non-finite logits (max={scores.max()}). Check the weights and dtype.")
        if self._temperature == 0:
            return int(tokens[scores.argmax()])
        weights = np.exp((scores - scores.max()) / self._temperature)
        if self._top_p < 1:
            order = np.argsort(-weights)
            nucleus_size = np.searchsorted(weights[order].cumsum(), self._top_p * weights.sum()) + 1
            tokens = tokens[order[:nucleus_size]]
            weights = weights[order[:nucleus_size]]
        cumulative_weights = weights.cumsum()
        threshold = self._rng.random() * cumulative_weights[-1]
        return int(tokens[np.searchsorted(cumulative_weights, threshold, side="right")])


@dataclass(eq=False)
class Completion:
    prompt_tokens: list[int]
    max_tokens: int
    stop_tokens: set[int]
    sampler: Sampler
    decoder: ConstrainedDecoder | None
    output_tokens: list[int] = field(default_factory=list)
    finish_reason: Future[str] = field(default_factory=Future)

    def append_token(self, logits: NDArray[np.float32]) -> None:
        """Choose the next token, and resolve `finish_reason` if the completion has ended."""
        sample = partial(self.sampler.sample_token, logits)
        token = self.decoder.decode_step(sample) if self.decoder else sample(np.arange(len(logits)))
        if token in self.stop_tokens:
            self.finish_reason.set_result("stop")
            return
        self.output_tokens.append(token)
        if self.decoder and self.decoder.matcher.is_stopped():
            self.finish_reason.set_result("stop")
        elif len(self.output_tokens) >= self.max_tokens:
            self.finish_reason.set_result("length")
