"""What measures a tick from just before the plant moves to just after, with no edit or rebuild in between."""

from typing import Protocol

from botrail_usd.sequencer.measure.wrenches import JointWrenches
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.plant import Plant


class Gauge(Protocol):
    def begin(self, plant: Plant, physics: EngineBridge) -> None: ...

    def end(self, plant: Plant, physics: EngineBridge) -> None: ...


class LoadGauge:
    """Adds the wrench through each actuated joint to its robot's servo log."""

    def __init__(self) -> None:
        self._wrenches = JointWrenches()

    def begin(self, plant: Plant, physics: EngineBridge) -> None:
        self._wrenches.begin(plant, physics)

    def end(self, plant: Plant, physics: EngineBridge) -> None:
        for balance, wrenches in self._wrenches.end(plant, physics):
            model = balance.articulation.model
            links = [model.joints.index(joint) + 1 for joint in model.actuated]
            log = physics.servo_logs[balance.articulation.name]
            log.add_wrenches(wrenches.forces[links], wrenches.about_pivots[links])
