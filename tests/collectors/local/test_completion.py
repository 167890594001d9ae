"""Token sampling."""

import numpy as np
import pytest

from storyprobe_collectors.errors import UserError

pytest.importorskip("llguidance")

from storyprobe_collectors.providers.local.completion import Sampler


@pytest.mark.parametrize(
    ("allowed_tokens", "temperature", "top_p", "expected_weights"),
    [
        ([0, 1, 2, 3], 1, 1, [1, 2, 3, 4]),
        ([0, 2, 4], 1, 1, [1, 0, 3, 0]),
        ([0, 1, 2, 3], 0.5, 1, [1, 4, 9, 16]),
        ([0, 1, 2, 3], 1, 0.6, [0, 0, 3, 4]),
        ([0, 1, 2], 0, 1, [0, 0, 1, 0]),
    ],
)
def test_token_frequencies_match_distribution(allowed_tokens, temperature, top_p, expected_weights):
    sampler = Sampler(temperature, top_p, seed=1)
    logits = np.log([1, 2, 3, 4])
    tokens = [sampler.sample_token(logits, np.array(allowed_tokens)) for _ in range(2000)]
    expected_frequencies = np.array(expected_weights) / sum(expected_weights)
    assert np.bincount(tokens, minlength=4) / 2000 == pytest.approx(expected_frequencies, abs=0.03)


def test_non_finite_logits_are_rejected():
    with pytest.raises(UserError, match="max=nan"):
        Sampler(temperature=1, top_p=1, seed=1).sample_token(np.array([0, np.nan]), np.arange(2))
