"""An agent's grasp action."""

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.indices import UnitIndex, as_unit
from botrail_usd.geometry.collision import CollisionWorld
from botrail_usd.geometry.shapes import Collider, Sphere
from botrail_usd.geometry.transforms import IDENTITY
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.sequencer.tasks import GRASP_REACH, CellTask, tools_of_hand
from botrail_usd.sequencer.world.world_state import WorldState

_POINT = np.array([0])


def held_parts(world: WorldState, task: CellTask) -> list[UnitIndex]:
    """What the agent's robot holds by `attach` or a cup, less what the stage mounts on it for good."""
    holds = [hold for hold in world.state.held.values() if hold.robot == task.robot.name and not hold.by_friction]
    return [hold.unit for hold in holds if hold.unit in task.parts or not world.fold.units[hold.unit].mount]


class GraspAction:
    """Switches the robot's cups, or attaches a part to its tool link and lets go of it."""

    def __init__(self, rollout: Rollout, task: CellTask) -> None:
        self._rollout = rollout
        self._task = task
        solids = rollout.plant.world.solids
        self._objects = solids.colliding(solids.of_bodies(task.parts))
        # The tool link often has no shape, so its origin is measured from in a collision world of its own.
        shapes = [[Collider(Sphere(0.0))], *(solids.world.objects[index] for index in self._objects.tolist())]
        self._around_origin = CollisionWorld(shapes, np.vstack([IDENTITY, solids.world.poses[self._objects]]))

    @property
    def is_on(self) -> bool:
        """Whether a cup runs, or else whether the robot holds a part."""
        world = self._rollout.current.world
        if self._task.cups:
            return any(world.lanes[cup].state.value for cup in self._task.cups)
        return bool(held_parts(world, self._task))

    def apply(self, is_on: bool) -> None:
        plant = self._rollout.current
        for cup in self._task.cups:
            if plant.world.lanes[cup].state.value != is_on:
                self._rollout.python.fire(terms.Start(cup) if is_on else terms.Stop(cup))
        if self._task.cups:
            return
        robot = self._task.robot
        held = held_parts(plant.world, self._task)
        if not is_on:
            plant.grasps.detach(held)
        elif not held and (unit := self._nearest_in_reach(plant)) is not None:
            holds = plant.grasps.attach([unit], robot.name, robot.model.tool_link)
            plant.watch.holding.attached(plant.world.fold.units[unit].name, holds)

    def _nearest_in_reach(self, plant: Plant) -> UnitIndex | None:
        """The hand is the tool link's origin, the shapes that are rigid with it, and their fingers and tools."""
        world = plant.world
        solids = world.solids
        robot = plant.robots[self._task.robot.name]
        tool = robot.model.tool_link
        parts = solids.of_bodies([unit for unit in self._task.parts if unit not in world.state.held])
        takeable = solids.mask(parts) & solids.collides & world.present
        gaps = []
        tools = solids.colliding(solids.of_bodies(tools_of_hand(world.fold, self._task.robot, tool, self._task.parts)))
        hand = np.append(solids.links_of(robot.name)[robot.model.hand_of(tool)], tools)
        if found := solids.world.nearest(hand, takeable, GRASP_REACH):
            gaps.append((found[0], found[2]))
        objects = self._objects
        poses = np.vstack([world.frames.poses[robot.base + tool], solids.world.poses[objects]])
        self._around_origin.move(np.arange(len(poses)), poses)
        if found := self._around_origin.nearest(_POINT, np.append(False, takeable[objects]), GRASP_REACH):
            gaps.append((found[0], int(objects[found[2] - 1])))
        return as_unit(int(solids.body[min(gaps)[1]])) if gaps else None
