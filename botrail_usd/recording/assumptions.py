"""The defaults that shaped a bake's cycle time, because the stage states no figure for them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.devices.base import Carrier
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.cell.programs import Program
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.folding.masses import states_mass
from botrail_usd.motion.limit_rows import Limit
from botrail_usd.motion.trajectory import Trajectory
from botrail_usd.recording.recording import Recording

_MOST_NAMED = 6


@dataclass(frozen=True)
class Assumption:
    """A default that shaped the cycle time.

    Attributes:
        kind: What was assumed: `acceleration`, `velocity`, `unmeasured`, `jerk`, `mass`, `instant_start`,
            `device_speed`, `pivot`, `instant_grip`, `instant_sensor`, `random`, `failure_times` or `fault`.
        names: What it was assumed for: joints as `robot/joint`, or robots, parts, devices, sensors, programs
            or faults.
        message: The same in words, with how to state the real figure.
    """

    kind: str
    names: tuple[str, ...]
    message: str

    def __str__(self) -> str:
        return self.message


def assumptions(recording: Recording) -> list[Assumption]:
    found: list[Assumption] = []
    for robot in recording.fold.cell.robots.values():
        runs = [run.trajectory for run in recording.motions if run.robot == robot.name]
        # A motion that is repeated has one trajectory.
        found += _of_a_robot(robot, list({id(each): each for each in runs}.values()))
    return [each for each in (*found, *_of_equipment(recording), *_of_chance(recording)) if each.names]


def _of_a_robot(robot: PlacedRobot, trajectories: list[Trajectory]) -> Iterator[Assumption]:
    joints = robot.model.actuated
    bound: set[Limit] = set()
    masses: dict[str, None] = {}
    for trajectory in trajectories:
        own = trajectory.limits_reached()
        bound |= own
        if trajectory.limits.masses and any(limit.kind == "effort" for limit in own):
            masses |= dict.fromkeys(trajectory.limits.masses.guessed)

    def guessed(kind: str, is_stated: list[bool], limits: list[float], per: str, cure: str) -> Assumption:
        indices = sorted(i for each, i in bound if each == kind and i is not None and not is_stated[i])
        units = ["rad" if joint.kind == "revolute" else "m" for joint in joints]
        figures = (f"{joints[i].name} {limits[i]:.3g} {units[i]}/{per}" for i in indices)
        names = tuple(f"{robot.name}/{joints[i].name}" for i in indices)
        return Assumption(kind, names, f"the {kind} of robot {robot.name!r} is a guess ({_listed(figures)}); {cure}")

    stated = [joint.acceleration_is_stated for joint in joints]
    cure = "state it with set_robot_limits, or fit it with calibrate_robot"
    yield guessed("acceleration", stated, [joint.max_acceleration for joint in joints], "s²", cure)
    stated = [joint.velocity_is_stated for joint in joints]
    yield guessed("velocity", stated, [joint.max_velocity for joint in joints], "s", "state it with set_robot_limits")
    pushed = sorted(index for kind, index in bound if kind == "acceleration" and index is not None)
    scaled = [f"{robot.name}/{joints[index].name}" for index in pushed if joints[index].is_unmeasured]
    yield _about("unmeasured", scaled, "calibration only scaled the limit along", "time a move that it binds")
    moved = (index for each in trajectories for index in np.flatnonzero(each.moved_joints()).tolist())
    if sudden := sorted({index for index in moved if math.isinf(joints[index].max_jerk)}):
        is_all = all(math.isinf(joint.max_jerk) for joint in joints)
        which = "" if is_all else f" for {_listed(joints[index].name for index in sudden)}"
        text = f"robot {robot.name!r} has no jerk limit{which}, so its drives reach full force at once"
        yield Assumption("jerk", (robot.name,), f"{text}; give set_robot_limits jerks")
    yield _about("mass", masses, "mass is worked out from volume, and an effort limit bound a move", "state the mass")


def _of_equipment(recording: Recording) -> Iterator[Assumption]:
    fold = recording.fold
    cell = fold.cell
    programs = [cell.programs[name] for name in recording.spans_by_program]
    actions = (action for program in programs for action in program.actions)
    respeeded = {action.device for action in actions if isinstance(action, terms.SetSpeed | terms.SetOverride)}
    switched = {name for name, lane in recording.lanes.items() if lane.rising_edges() or lane.falling_edges()}
    used = [device for name, device in cell.devices.items() if name in switched or name in respeeded]

    sudden = [each.name for each in used if isinstance(each, Carrier | Conveyor) and each.acceleration is None]
    yield _about("instant_start", sudden, "starts and stops take no time", "give each an acceleration")
    unstated = [each.name for each in used if isinstance(each, Carrier) and not each.speed_is_stated]
    yield _about("device_speed", unstated, "the speed is the schema's fallback", "state it")
    vehicles = (each for each in used if isinstance(each, Vehicle) and _has_pivoted(recording, each))
    derived = [each.name for each in vehicles if each.acceleration is not None and each.turn_acceleration is None]
    yield _about("pivot", derived, "a pivot takes as long to get up to speed as a drive", "give turn_acceleration")
    cups = [each for each in used if isinstance(each, SuctionCup)]
    instant = [cup.name for cup in cups if cup.grip_time is None or cup.release_time is None]
    yield _about("instant_grip", instant, "the vacuum comes or goes in no time", "give grip_time and release_time")
    weighing = {recording.riding.cup_link(cup).robot for cup in cups if cup.holding_force is not None}
    held = dict.fromkeys(
        fold.units[hold.unit].name
        for hold in recording.holds
        if hold.robot in weighing and not states_mass(cell.tree, fold.units[hold.unit])
    )
    yield _about("mass", held, "mass is worked out from volume, and held against a holding force", "state the mass")
    awaited = {
        name for each in programs for term in each.distinct_terms for name in terms.names_read_by(term)
    } & switched
    prompt = [name for name, sensor in cell.sensors.items() if name in awaited and sensor.delays is None]
    yield _about("instant_sensor", prompt, "switching takes no time", "give on_delay and off_delay")


def _of_chance(recording: Recording) -> Iterator[Assumption]:
    cell = recording.fold.cell
    production = recording.production
    programs = [cell.programs[name] for name in recording.spans_by_program]
    if production.draws:
        drawing = [each.name for each in programs if _draws(each)]
        what = f"the numbers are drawn at random with seed {production.seed}, so this run is one sample"
        yield _about("random", drawing, what, "run replications for a mean")
    unshaped = [each.name for each in programs if each.failures and each.failures.unshaped]
    what = "a time between or of breakdowns is only a mean, and is taken as exponential"
    yield _about("failure_times", unshaped, what, "give set_failures an expression for another distribution")
    yield _about("fault", cell.faults, "a scenario has put a fault into the run", "select none for the normal cycle")


def _draws(program: Program) -> bool:
    return any(each.is_random for term in program.distinct_terms for each in terms.expressions_in(term))


def _has_pivoted(recording: Recording, vehicle: Vehicle) -> bool:
    if recording.tracks.window:
        return len(vehicle.route.points) > 2 or not vehicle.allow_reverse
    poses = recording.tracks.samples(recording.riding.carrier_frame[vehicle.name])[1]
    return bool(np.ptp(poses[:, 3:], axis=0).max() > 1e-6)


def _about(kind: str, names: Iterable[str], what: str, cure: str) -> Assumption:
    return Assumption(kind, tuple(names), f"for {_listed(map(repr, names))}, {what}; {cure}")


def _listed(items: Iterable[str]) -> str:
    texts = list(items)
    rest = f" and {len(texts) - _MOST_NAMED} more" if len(texts) > _MOST_NAMED else ""
    return ", ".join(texts[:_MOST_NAMED]) + rest
