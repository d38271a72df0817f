"""Robots, their hands and their planned motions as plain data."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.cell.programs import MotionPlan
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Bools, Floats, compose, make_pose
from botrail_usd.isaaclab.planned import MARKS, PlannedRun, anchors_of
from botrail_usd.isaaclab.tables.context import Entry, TableContext
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.self_collision import finger_palms
from botrail_usd.sequencer.tasks import GRASP_REACH, tools_of_hand
from botrail_usd.usd.simulation.gains import drive_gains

# The index of a motion that is given none.
NO_PLACE = -1


def robot_entry(context: TableContext, robot: PlacedRobot, runs: Sequence[PlannedRun]) -> tuple[Entry, Floats]:
    """The robot, and the samples of all its plans."""
    model = robot.model
    kinematics = Kinematics(model)
    first = context.fold.first_link[robot.name]
    servos = _servos(context, robot)
    links = {context.layout.movers.get(first + link): link for link in range(0 if servos else len(model.links))}
    moved_links = {key: link for key, link in links.items() if key}
    if moved_links and model.loops:
        raise BotrailError(f"{robot.path}: its closed loops can move in clones only if the robot is simulated")
    samples: list[Floats] = []
    motions = [_library(context, kinematics, motion, runs, samples) for motion in _motions_of(context, robot)]
    entry = {
        "name": robot.name,
        "number": context.robots[robot.name],
        "samples": f"robot_{context.robots[robot.name]}",
        "joint_names": model.joint_names,
        "positions": robot.positions,
        "limits": [kinematics.lower, kinematics.upper],
        "accelerations": kinematics.max_acceleration,
        "turns": [joint.kind == "revolute" for joint in model.actuated],
        "base": context.base_of(robot.name),
        "servos": servos,
        "moved_links": moved_links,
        "tree": _tree(kinematics) if model.joints and not model.loops else None,
        "motions": motions,
    }
    # A sample is read together with the next one.
    return entry, np.vstack([*samples, robot.positions, robot.positions])


def hand_entry(context: TableContext, robot: PlacedRobot, link: int, parts: Sequence[UnitIndex] = ()) -> Entry:
    """`parts` are those that an agent may let go of."""
    body = context.fold.link_body(robot.name, link)
    links = [context.fold.link_body(robot.name, each) for each in robot.model.hand_of(link)]
    fingers = [context.fold.link_body(robot.name, each) for each in finger_palms(Kinematics(robot.model))]
    origin = context.shapes.add_box(np.zeros(3), context.start.start_poses[body], body)
    units = context.fold.units
    actions = (action for program in context.programs for action in program.actions)
    names = {action.obj for action in actions if isinstance(action, terms.Detach) and action.obj}
    let_go = [unit for name in names for unit in context.fold.units_named(context.cell.tree.index[name])]
    tools = tools_of_hand(context.fold, robot, link, [*parts, *let_go])
    is_simulated = any(each.name == robot.name for each in context.layout.world.articulations)
    return {
        "robot": context.robots[robot.name],
        "rigid_link": None if robot.gripper and is_simulated else context.layout.frame(body),
        "shapes": [origin, *context.solid_shapes([*links, *tools])],
        "fingers": context.solid_shapes(fingers),
        "loose": [part for unit, part in context.parts.items() if units[unit].can_ride],
        "reach": GRASP_REACH,
    }


def _servos(context: TableContext, robot: PlacedRobot) -> Entry | None:
    layout = context.layout
    index = next((i for i, each in enumerate(layout.world.articulations) if each.name == robot.name), None)
    if index is None:
        return None
    articulation = layout.world.articulations[index]
    names = [path.rpartition("/")[2] for path in layout.simulation.robots[index].joints]
    driven = list(drive_gains(layout.world, articulation, articulation.powered))
    matrix, offset = (part[driven] for part in robot.model.coupling)
    model = robot.model
    coupled = [k for k, joint in enumerate(model.joints) if joint.kind != "fixed" and joint.leader in model.joint_names]
    return {
        "key": layout.robots[index],
        "coupled": [names[joint] for joint in coupled],
        "coupling": model.coupling[0][coupled],
        "coupled_at": model.coupling[1][coupled],
        "driven": [names[joint] for joint in driven],
        "actuated": [names[robot.model.joints.index(joint)] for joint in robot.model.actuated],
        # Without power, a target's rate would still drive the joint through its drag.
        "matrix": matrix * articulation.powered,
        "offset": offset if articulation.powered else matrix @ robot.positions + offset,
    }


def _tree(kinematics: Kinematics) -> Entry:
    joints = kinematics.model.joints
    matrix, offset = kinematics.model.coupling
    axes = np.array([np.divide(joint.axis, math.hypot(*joint.axis)) for joint in joints])
    return {
        "parents": [joint.parent for joint in joints],
        "parent_from_joint": [joint.parent_from_joint for joint in joints],
        "joint_from_child": [joint.joint_from_child for joint in joints],
        "spins": axes * [[joint.kind == "revolute"] for joint in joints],
        "slides": axes * [[joint.kind == "prismatic"] for joint in joints],
        "matrix": matrix,
        "offset": offset,
        "carries": kinematics.carries,
        "freedoms": kinematics.freedoms,
        "limits": [kinematics.lower, kinematics.upper],
    }


def _motions_of(context: TableContext, robot: PlacedRobot) -> Iterator[MotionPlan]:
    actions = (action for program in context.programs for action in program.actions)
    for name in dict.fromkeys(action.name for action in actions if isinstance(action, terms.Motion)):
        if context.cell.motions[name].robot == robot.name:
            yield context.cell.motions[name]


def _library(
    context: TableContext, kinematics: Kinematics, motion: MotionPlan, runs: Sequence[PlannedRun], samples: list[Floats]
) -> Entry:
    """Adds the samples of the motion's plans to `samples`."""
    start = context.start
    dt = start.clock.dt
    frames = [context.base_of(motion.robot)]
    for anchor in anchors_of(motion):
        frame = start.riding.anchor_frame(anchor)
        if frame in context.parts:
            raise BotrailError(
                f"{motion.path}: a goal is stated in {anchor.name!r}, which moves with a loose part, so the motion "
                "cannot be planned ahead; state the goal in the world, and follow the part with track"
            )
        frames.append(context.riding(frame, anchor.places[0]))
    points = [each | {"pose": compose(each["pose"], make_pose(mark))} for each in frames for mark in MARKS]
    firsts: dict[bytes, int] = {}
    plans = []
    for run in (run for run in runs if run.motion == motion.name):
        trajectory = run.trajectory
        times = np.minimum(np.arange(math.floor(trajectory.duration / dt + 1e-7) + 2) * dt, trajectory.duration)
        sampled = trajectory.sample(times)
        if sampled.tobytes() not in firsts:
            firsts[sampled.tobytes()] = sum(map(len, samples))
            samples.append(sampled)
        plans.append(
            {
                "first": firsts[sampled.tobytes()],
                "place": NO_PLACE if run.place is None else run.place,
                "run": run.number,
                "seconds": trajectory.duration,
                "start": sampled[0],
                "points": run.points,
                "joints": trajectory.moved_joints(),
            }
        )
    return {"name": motion.name, "points": points, "matters": _joints_set_by(kinematics, motion), "plans": plans}


def _joints_set_by(kinematics: Kinematics, motion: MotionPlan) -> Bools:
    joints = np.zeros(kinematics.model.dof, dtype=np.bool_)
    for goal in motion.waypoints:
        if goal.joints is None:
            joints |= kinematics.moved_by[kinematics.model.tool_link]
        else:
            joints |= True if goal.kept is None else ~goal.kept
    return joints
