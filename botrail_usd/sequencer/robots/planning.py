"""Gathers what the planner needs of a running world: the surroundings, the load and the masses."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.indices import as_unit
from botrail_usd.cell.programs import Anchor, MotionPlan
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError
from botrail_usd.folding.masses import states_mass
from botrail_usd.folding.riding import WORLD
from botrail_usd.folding.robots import fold_robot
from botrail_usd.geometry.mass import combine
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose, compose, invert, relative, rotate
from botrail_usd.motion.efforts import MovedMasses
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.planner import Carried, Segment, Surroundings, Trajectory, plan_motion
from botrail_usd.sequencer.world.world_state import WorldState

# Gives the actions that a controller is sure to fire next, in order.
Upcoming = Callable[[], Iterable[terms.Action]]


def plan(
    world: WorldState,
    kinematics: Kinematics,
    motion: MotionPlan,
    start: Floats,
    carried: tuple[Carried, ...],
    upcoming: Upcoming = tuple,
    earlier: Trajectory | None = None,
) -> Trajectory:
    """Plans around the world as it stands now, with the objects that the robot has `carried`."""
    robot = world.cell.robots[motion.robot]
    return plan_motion(
        kinematics,
        _surroundings(world, robot.name, carried),
        start,
        _segments(motion),
        first_pose=robot.positions,
        masses=_masses(world, robot, kinematics) if np.isfinite(kinematics.max_effort).any() else None,
        lines_after=lambda: _lines_after(world, robot, kinematics, upcoming()),
        earlier=earlier,
    )


def in_world(world: WorldState, action: terms.Motion) -> MotionPlan:
    """The motion with each goal in the world, for where its frame or its place of a pattern is now."""
    motion = world.cell.motions[action.name]
    if not any(point.anchor for point in motion.waypoints):
        return motion
    index = None if action.index is None else int(terms.known(action.index))
    points = [
        each.in_world(anchor_pose(world, each.anchor, index)) if each.anchor else each for each in motion.waypoints
    ]
    return replace(motion, waypoints=tuple(points), place=index)


def anchor_pose(world: WorldState, anchor: Anchor, index: int | None) -> Pose:
    frame = world.riding.anchor_frame(anchor)
    if frame == WORLD:
        return anchor.place(index)
    if world.is_stowed(as_unit(frame)):
        raise BotrailError(f"its goal is stated in {anchor.name!r}, which is not in play; wait until that is there")
    world.frames.update()
    return compose(world.frames.pose(frame), relative(world.start_poses[frame], anchor.place(index)))


def _segments(motion: MotionPlan) -> list[Segment]:
    place = "" if motion.place is None else f" to place {motion.place}"
    return [
        Segment(
            point.kind,
            point.joints,
            point.target,
            f"motion {motion.name!r}{place} of robot {motion.robot!r} ({point.path})",
            point.kept,
            point.settings,
            point.via,
            point.configuration,
        )
        for point in motion.waypoints
    ]


def _surroundings(world: WorldState, robot: str, carried: tuple[Carried, ...]) -> Surroundings:
    solids = world.solids
    in_the_way = solids.collides & world.present
    in_the_way[solids.links_of(robot)] = False
    in_the_way[[each.object for each in carried]] = False
    base = world.frames.pose(world.fold.first_link[robot]).copy()
    first_link = solids.first_link[robot]
    return Surroundings(solids.world, first_link, in_the_way, carried, base, solids.names, world.allowed.partners)


def _lines_after(
    world: WorldState, robot: PlacedRobot, kinematics: Kinematics, actions: Iterable[terms.Action]
) -> Iterator[Segment]:
    """The lines and arcs that the robot runs next, until anything else moves its arm or its base."""
    model = robot.model
    arm = {name for name, moves in zip(model.joint_names, kinematics.moved_by[model.tool_link], strict=True) if moves}
    if robot.floating or robot.path in world.cell.mounts:
        return
    for action in actions:
        if isinstance(action, terms.Track) and action.robot == robot.name:
            return
        if isinstance(action, terms.Ramp) and action.robot == robot.name and not arm.isdisjoint(action.targets):
            return
        if isinstance(action, terms.Motion) and world.cell.motions[action.name].robot == robot.name:
            try:
                motion = in_world(world, action)
            except BotrailError:
                # Its frame is not in play yet.
                return
            for segment in _segments(motion):
                if segment.kind == "joint":
                    return
                yield segment


def _masses(world: WorldState, robot: PlacedRobot, kinematics: Kinematics) -> MovedMasses:
    """The same masses and armatures as an engine would be given."""
    fold = world.fold
    frames = world.frames
    bodies = fold_robot(robot, kinematics.link_poses(robot.positions))
    parts = {
        link: [(IDENTITY, each)] for link, each in enumerate(bodies.inertials) if each and kinematics.freedoms[link]
    }
    links = (robot.model.links[link] for link in parts)
    guessed = [link.name for link in links if not (link.stated.mass or (link.weight and link.weight.states_weight))]
    for hold in world.state.held.values():
        if hold.robot == robot.name:
            unit = fold.units[hold.unit]
            in_link = relative(frames.pose(fold.link_body(robot.name, hold.link)), frames.pose(hold.unit))
            parts.setdefault(hold.link, []).append((in_link, world.inertial_of(hold.unit)))
            if not (states_mass(fold.cell.tree, unit) or hold.unit in world.state.masses):
                guessed.append(unit.name)
    return MovedMasses(
        inertials={link: combine(own) for link, own in parts.items()},
        armatures=np.array([drive.armature for drive in bodies.drives]),
        gravity=rotate(invert(frames.pose(fold.first_link[robot.name])), world.cell.gravity),
        guessed=tuple(guessed),
    )
