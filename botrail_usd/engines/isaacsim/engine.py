"""Isaac Sim as an `Engine`: the PhysX engine with another driver."""

from botrail_usd.engines.isaacsim.driver import IsaacSimDriver
from botrail_usd.engines.physx.engine import PhysxEngine
from botrail_usd.engines.physx.protocol import Driver


class IsaacSimEngine(PhysxEngine):
    """Only one can be open at a time, since Isaac Sim simulates one stage."""

    def _copies_bodies(self) -> bool:
        return False

    def _open_driver(self, text: str) -> Driver:
        return IsaacSimDriver(text)
