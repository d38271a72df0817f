"""The baked cycle as the arrays of `cycle.npz`."""

import json
from typing import Any

import numpy as np

from botrail_usd.cell.indices import as_unit
from botrail_usd.geometry.transforms import Floats, relative
from botrail_usd.isaaclab.layout import Layout
from botrail_usd.isaaclab.tape import Tape
from botrail_usd.recording.recording import Recording
from botrail_usd.usd.simulation.gains import drive_gains


def cycle_arrays(layout: Layout, tape: Tape) -> dict[str, Any]:
    recording, world = tape.rollout.recording(), layout.world
    arrays: dict[str, Any] = {"dt": recording.dt, "ticks": recording.ticks}
    for index, (key, robot) in enumerate(zip(layout.robots, world.articulations, strict=True)):
        driven = list(drive_gains(world, robot, robot.powered))
        matrix, offset = (part[driven] for part in robot.model.coupling)
        # Without power, a target's rate would still drive the joint through its drag.
        commands = tape.commands[index] if robot.powered else [robot.positions] * (recording.ticks + 1)
        arrays[f"joint_names/{key}"] = [layout.simulation.robots[index].joints[j].rpartition("/")[2] for j in driven]
        arrays[f"targets/{key}"] = np.array(commands) @ matrix.T + offset
        arrays[f"joints/{key}"] = np.array(tape.joints[index]) @ matrix.T + offset
    for column, key in enumerate(layout.belts.values()):
        arrays[f"speed/{key}"] = np.array([speeds[column] for speeds in tape.speeds])
    for body, key in layout.movers.items():
        arrays[f"move/{key}"] = _moves(layout, tape, body)
    for unit, key in layout.parts.items():
        stowed = recording.is_stowed(as_unit(unit), recording.ticks)
        arrays[f"end/{key}"] = layout.magazine[unit] if stowed else tape.poses[unit]
    arrays["events"] = json.dumps(_events(layout, tape, recording))
    return arrays


def _moves(layout: Layout, tape: Tape, body: int) -> Floats:
    column = tape.driven.index(body)
    moves = np.array([row[:, column] for row in tape.moves]).reshape(-1, 2, 7)
    stowed = np.full(len(moves), body in layout.parked)
    for put in tape.puts:
        if put.unit == body:
            stowed[put.tick :] = put.stowed
    if stowed.any():
        moves[stowed] = layout.magazine[body]
    return moves


def _events(layout: Layout, tape: Tape, recording: Recording) -> list[dict[str, Any]]:
    """What happens to parts between steps, in order. A friction grasp is no event: the fingers alone make it."""
    events: list[dict[str, Any]] = []

    def add(tick: int, kind: str, unit: int, **details: Any) -> None:
        if unit in layout.parts:
            events.append({"tick": tick, "kind": kind, "part": layout.parts[unit], **details})

    for put in tape.puts:
        add(put.tick, "stow" if put.stowed else "feed", put.unit, pose=put.pose.tolist())
    for hold in recording.holds:
        if not hold.by_friction and hold.start != hold.end:
            link = layout.fold.link_body(hold.robot, hold.link)
            offset = relative(recording.frame_pose(link, hold.start), recording.frame_pose(hold.unit, hold.start))
            add(hold.start, "grasp", hold.unit, frame=layout.frame(link), pose=offset.tolist())
            if hold.end is not None:
                add(hold.end, "release", hold.unit)
    return sorted(events, key=lambda event: event["tick"])
