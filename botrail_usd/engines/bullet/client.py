"""One PyBullet world, and the constants that go with it."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from botrail_usd.quiet import silenced

with silenced():
    import pybullet

BASE = -1

# Collision filters as (group, mask): what cannot be moved by contact meets only what can.
# Each layer of bodies has the next two bits for the same.
MOBILE = (1, 0x3FFFFFFF)
IMMOVABLE = (2, 0x15555555)
UNTOUCHABLE = (0, 0)

# Resting contacts keep this much overlap, in metres.
SLOP = 5e-5


def in_layer(collisions: tuple[int, int], layer: int, through: Iterable[int]) -> tuple[int, int]:
    """The filter for a member of `layer`, which passes through the members of some layers."""
    group, mask = collisions
    return group << 2 * (layer + 1), mask & ~sum(3 << 2 * (other + 1) for other in through)


class Client:
    """The `pybullet` module with its functions bound to one world."""

    def __init__(self, gravity: tuple[float, float, float]) -> None:
        self._id = pybullet.connect(pybullet.DIRECT)
        self.setGravity(*gravity)
        self.setPhysicsEngineParameter(
            deterministicOverlappingPairs=1,
            enableFileCaching=0,
            solverResidualThreshold=1e-10,
            warmStartingFactor=1.0,
            contactSlop=SLOP,
            contactERP=0.2,
            # Overlaps are then undone by position alone, and launch nothing.
            useSplitImpulse=1,
            splitImpulsePenetrationThreshold=0.0,
            collisionFilterMode=0,
        )

    def __getattr__(self, name: str) -> Any:
        member = getattr(pybullet, name)
        if callable(member):
            member = partial(member, physicsClientId=self._id)
        setattr(self, name, member)
        return member
