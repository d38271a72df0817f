"""Random numbers by SplitMix64. It needs only 64-bit arithmetic, so Isaac Lab's clones can draw the same ones."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache

_MASK = 2**64 - 1
_STEP = 0x9E3779B97F4A7C15
_BITS = 52


@dataclass
class RandomStream:
    """Random numbers that depend only on the `seed`, on the `owner`, and on how many were `drawn` before."""

    seed: int
    owner: str
    drawn: int = 0

    def draw(self) -> float:
        """A number between 0 and 1, and never one of those two."""
        self.drawn += 1
        start = _mixed(key_of(self.owner) + self.seed * _STEP)
        return ((_mixed(start + self.drawn * _STEP) >> (64 - _BITS)) + 0.5) / (1 << _BITS)


@lru_cache(maxsize=4096)
def key_of(owner: str) -> int:
    """A whole number below 2**63."""
    return int.from_bytes(hashlib.blake2b(ascii(owner).encode(), digest_size=8).digest()) >> 1


def _mixed(x: int) -> int:
    x &= _MASK
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9 & _MASK
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB & _MASK
    return x ^ (x >> 31)
