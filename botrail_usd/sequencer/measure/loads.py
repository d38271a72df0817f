"""Records the loads on the robots' joints."""

from botrail_usd.sequencer.hooks import TickHook
from botrail_usd.sequencer.measure.wrenches import JointWrenches
from botrail_usd.sequencer.plant import Plant


class LoadGauge(TickHook):
    """Adds the wrench through each actuated joint to its robot's servo log."""

    def __init__(self) -> None:
        self._wrenches = JointWrenches()

    def before_move(self, plant: Plant) -> None:
        self._wrenches.begin(plant, plant.require_physics("record_loads"))

    def before_scan(self, plant: Plant) -> None:
        for balance, wrenches in self._wrenches.end(plant, plant.require_physics("record_loads")):
            model = balance.articulation.model
            links = [model.joints.index(joint) + 1 for joint in model.actuated]
            log = plant.world.recorder.servos[balance.articulation.name]
            log.add_wrenches(wrenches.forces[links], wrenches.about_pivots[links])
