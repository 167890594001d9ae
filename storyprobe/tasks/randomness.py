"""Seeded randomness. Stored list orders and simulated responses depend on these functions."""

import hashlib
import json
import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING

from storyprobe_collectors.identity import hash_content

if TYPE_CHECKING:
    from numpy.random import Generator


def shuffle_items(items: Sequence[int], *seed: object) -> list[int]:
    """Sort by hash, because `random.shuffle` may change between Python versions."""
    digest = hashlib.shake_256(json.dumps(seed).encode()).digest(8 * len(items))
    sort_keys = struct.unpack(f">{len(items)}Q", digest)
    return [items[index] for index in sorted(range(len(items)), key=sort_keys.__getitem__)]


def create_rng(*seed: object) -> Generator:
    from numpy.random import default_rng

    return default_rng(int(hash_content(*seed), 16))
