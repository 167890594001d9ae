"""Runs as a matrix of counts."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from storyprobe_analysis.estimators import Ints


@dataclass(frozen=True)
class Sample:
    """One row per run: its model index, its instruction index and its pick count in each group."""

    models: list[str]
    instructions: list[str]
    model: Ints
    instruction: Ints
    picks: Ints
    # Entries of `models` that are reported separately and excluded from every average.
    humans: tuple[str, ...] = ()

    @property
    def cell_indices(self) -> Ints:
        return self.model * len(self.instructions) + self.instruction

    def with_picks(self, picks: Ints) -> Self:
        """A copy with `picks` replaced, excluding the runs whose row of `picks` is all zero."""
        mask = picks.any(axis=1)
        return replace(
            self, model=self.model[mask], instruction=self.instruction[mask], picks=picks[mask]
        )

    def drop_humans(self) -> Self:
        """Exclude the runs of `humans` and the instructions that only those runs have."""
        is_model = ~np.isin(self.models, self.humans)
        mask = is_model[self.model]
        human_instructions = np.setdiff1d(self.instruction[~mask], self.instruction[mask])
        is_retained = ~np.isin(np.arange(len(self.instructions)), human_instructions)
        return type(self)(
            list(compress(self.models, is_model)),
            list(compress(self.instructions, is_retained)),
            (np.cumsum(is_model) - 1)[self.model[mask]],
            (np.cumsum(is_retained) - 1)[self.instruction[mask]],
            self.picks[mask],
        )


def sum_by_group(group_index: NDArray[Any], rows: NDArray[Any], group_count: int) -> NDArray[Any]:
    totals = np.zeros((group_count, *rows.shape[1:]), rows.dtype)
    np.add.at(totals, group_index, rows)
    return totals
