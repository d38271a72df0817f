"""Isaac Sim as an `Engine`: the PhysX engine with another driver."""

from collections.abc import Callable

from botrail_usd.engines.isaacsim.driver import IsaacSimDriver
from botrail_usd.engines.physx.engine import PhysxEngine
from botrail_usd.engines.physx.protocol import Driver


class IsaacSimEngine(PhysxEngine):
    """Only one can be open at a time, since Isaac Sim simulates one stage."""

    def _driver_class(self) -> Callable[[str], Driver]:
        return IsaacSimDriver
