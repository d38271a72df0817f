"""Where a physics bake parts from the kinematic one."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Literal

from botrail_usd.cell import values
from botrail_usd.cell.indices import as_unit, numbered
from botrail_usd.geometry.transforms import Floats, angle_between
from botrail_usd.recording.grasps import grasp_rows
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.spans import Span

# A part that ends this much lower than planned did not just settle.
_FALL = 0.05
# A joint that is at its cap for no longer than this, in seconds, has only met a step in its command.
_JOLT = 0.025
# A time may differ by this share of itself, on top of its tolerance.
_TIME_SHARE = 0.01


@dataclass(frozen=True)
class Tolerances:
    """In seconds, metres and radians."""

    time: float
    position: float
    angle: float
    slip: float
    lag: float

    def __post_init__(self) -> None:
        for entry in fields(self):
            values.not_negative(f"{entry.name}_tolerance", getattr(self, entry.name))


@dataclass(frozen=True)
class Difference:
    """One way in which a bake on a physics engine differs from the kinematic bake.

    Attributes:
        engine: The engine's name, or `kinematic` for an incident of the kinematic bake.
        kind: `incident` (one of the bake's `incidents`), `error` (the bake failed),
            `steps` (it took another branch), `time` (a step or the cycle took another
            time), `fell`, `moved` or `turned` (a part ended elsewhere), `slipped` (a part slipped in the hand),
            `lagged` (a joint fell behind its command) or `capped` (a joint reached its effort limit).
        name: The step, the part or the `robot/joint` that differs. For an error, it is the name of the error's class,
            and for an incident its kind.
        amount: The size of the difference, in seconds, metres or radians. It is 0 for `incident`, `error` and
            `steps`.
        message: The difference in words.
        fails: Whether it makes the comparison not `ok`. It is False for `capped`, which is only a note.
    """

    engine: str
    kind: Literal["incident", "error", "steps", "time", "fell", "moved", "turned", "slipped", "lagged", "capped"]
    name: str
    amount: float
    message: str
    fails: bool = True


def spans_by_name(spans: list[Span]) -> dict[str, Span]:
    """By name; a step's later passes are `name #2` and so on."""
    seen: Counter[str] = Counter()
    found = {}
    for span in spans:
        seen[span.name] += 1
        found[span.name if seen[span.name] == 1 else f"{span.name} #{seen[span.name]}"] = span
    return found


def differences(plan: Recording, bake: Recording, limits: Tolerances, *, finished: bool) -> Iterator[Difference]:
    """A bake that an error cut short, or whose programs never end, is compared only as far as it got."""
    engine = str(bake.engine)
    if finished and plan.production.is_timed:
        yield from _branches(engine, plan, bake)
        finished = False
    yield from _times(engine, plan, bake, limits, finished)
    yield from _parts(engine, plan, bake, limits, finished)
    for row in grasp_rows(bake):
        if row["slip_m"] > limits.slip:
            message = f"slips {row['slip_m'] * 1000:.1f} mm in the hand of {row['robot']} from t = {row['start']:.2f} s"
            yield Difference(engine, "slipped", row["object"], row["slip_m"], message)
    yield from _joints(engine, bake, limits)


def incident_differences(bake: Recording, *, finished: bool = True) -> Iterator[Difference]:
    """The error that cut a bake short is a difference of its own."""
    for incident in bake.incidents:
        if finished or incident.kind != "unfinished":
            yield Difference(bake.engine or "kinematic", "incident", incident.kind, 0.0, incident.message)


def _branches(engine: str, plan: Recording, bake: Recording) -> Iterator[Difference]:
    for program, steps in plan.spans_by_program.items():
        pairs = zip(steps, bake.spans_by_program[program], strict=False)
        if other := next((planned for planned, baked in pairs if planned.name != baked.name), None):
            message = f"the program takes another branch here, at t = {other.start:.2f} s"
            yield Difference(engine, "steps", f"{program}/{other.name}", 0.0, message)


def _times(engine: str, plan: Recording, bake: Recording, limits: Tolerances, finished: bool) -> Iterator[Difference]:
    planned, baked = spans_by_name(plan.spans), spans_by_name(bake.spans)
    if finished and list(planned) != list(baked):
        name = next((a or b for a, b in zip([*planned, ""], [*baked, ""], strict=False) if a != b), "")
        yield Difference(engine, "steps", name, 0.0, "the programs take another branch here")
    durations = {name: (span.duration, baked[name].duration) for name, span in planned.items() if name in baked}
    whole = [("the cycle", (plan.cycle_ticks * plan.dt, bake.cycle_ticks * bake.dt))] * finished
    for name, (expected, took) in [*durations.items(), *whole]:
        # A step that is cut short would have gone on, so it only counts if it has taken too long already.
        cut_short = not finished and baked[name].end == bake.duration
        if plan.production.is_timed and name in planned:
            cut_short = (planned[name].end == plan.duration and took >= expected) or (cut_short and took <= expected)
        if not cut_short and abs(took - expected) > limits.time + _TIME_SHARE * expected + 1e-9:
            yield Difference(engine, "time", name, took - expected, f"takes {took:.2f} s, not {expected:.2f} s")


def _parts(engine: str, plan: Recording, bake: Recording, limits: Tolerances, finished: bool) -> Iterator[Difference]:
    """Places are compared when the programs end, as belts run on in the settle tail; falls, after it."""
    ends = plan.cycle_ticks if finished else min(bake.ticks, plan.ticks)
    moved = {*plan.tracks.moving().tolist(), *bake.tracks.moving().tolist()}
    for index, unit in numbered(as_unit, plan.fold.units):
        if index not in moved or (plan.is_stowed(index, ends) and bake.is_stowed(index, bake.cycle_ticks)):
            continue
        if plan.production.is_timed and (plan.is_stowed(index, ends) or bake.is_stowed(index, ends)):
            continue
        expected, found = plan.tracks.at(index, ends), bake.tracks.at(index, bake.cycle_ticks)
        landed = found if bake.is_stowed(index, bake.ticks) else bake.tracks.at(index, bake.ticks)
        if (drop := expected[2] - landed[2]) > max(_FALL, limits.position):
            yield Difference(engine, "fell", unit.name, float(drop), f"falls {drop:.3f} m, to {_place(landed[:3])}")
        elif not finished:
            continue
        elif (distance := math.dist(expected[:3], found[:3])) > limits.position:
            message = f"ends at {_place(found[:3])}, {distance * 1000:.0f} mm from {_place(expected[:3])}"
            yield Difference(engine, "moved", unit.name, distance, message)
        elif (angle := angle_between(expected, found)) > limits.angle:
            yield Difference(engine, "turned", unit.name, angle, f"ends turned by {math.degrees(angle):.1f} degrees")


def _joints(engine: str, bake: Recording, limits: Tolerances) -> Iterator[Difference]:
    """A driven finger is meant to stall at its cap, so it is left out."""
    for robot, log in bake.servos.items():
        for index, joint in enumerate(bake.fold.cell.robots[robot].model.actuated):
            if log.drives[index].grips:
                continue
            name, lag, turns = f"{robot}/{joint.name}", float(log.peak_lag[index]), joint.kind == "revolute"
            if lag > (limits.lag if turns else limits.position):
                amount = f"{math.degrees(lag):.1f} degrees" if turns else f"{lag * 1000:.1f} mm"
                yield Difference(
                    engine, "lagged", name, lag, f"lags {amount} at t = {log.peak_lag_tick[index] * bake.dt:.2f} s"
                )
            if (seconds := float(log.capped_ticks[index] * bake.dt)) > _JOLT:
                cap, first = f"{log.caps[index]:g} {'N m' if turns else 'N'}", log.first_capped_tick[index] * bake.dt
                message = f"is at its cap of {cap} for {seconds:.2f} s, first at t = {first:.2f} s"
                yield Difference(engine, "capped", name, seconds, message, fails=False)


def _place(position: Floats) -> str:
    return "({:.3f}, {:.3f}, {:.3f})".format(*position)
