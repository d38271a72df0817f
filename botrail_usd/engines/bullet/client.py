"""One PyBullet world, and the constants that go with it."""

from functools import partial
from typing import Any

from botrail_usd.engines.quiet import silenced

with silenced():
    import pybullet

BASE = -1

# Collision filters as (group, mask): what cannot be moved by contact meets only what can.
MOBILE = (1, 3)
IMMOVABLE = (2, 1)
UNTOUCHABLE = (0, 0)

# Resting contacts keep this much overlap, in metres.
SLOP = 5e-5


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
