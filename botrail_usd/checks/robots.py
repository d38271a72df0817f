"""Findings about the overlaps among a robot's own links that the planner lets pass."""

from collections.abc import Iterator

from botrail_usd.cell.cell import Cell
from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.self_collision import allowed_depths, exempt_pairs

_CLOSER_SHAPES = "give the links closer collision shapes, as from_urdf(concave=True) does for concave meshes"


def own_overlaps(cell: Cell) -> Iterator[Finding]:
    for robot in cell.robots.values():
        kinematics = Kinematics(robot.model)
        names = robot.model.link_names
        if exempt := [f"{names[a]} with {names[b]}" for a, b in exempt_pairs(kinematics)]:
            text = (
                f"{robot.name} has links that overlap as it is modelled, and motions are not checked for their "
                f"collisions: {', '.join(exempt)}; if they can meet, keep the goals clear of that, or {_CLOSER_SHAPES}"
            )
            yield finding_of("robot-model", robot.path, text)
        depths = allowed_depths(kinematics, robot.positions)
        if allowed := [f"{names[a]} with {names[b]} by {depth * 1000:.0f} mm" for (a, b), depth in depths.items()]:
            text = (
                f"{robot.name} has links that overlap in its zero pose, so motions may overlap them as far and no "
                f"further: {', '.join(allowed)}; if they do meet there, start it in another pose, or {_CLOSER_SHAPES}"
            )
            yield finding_of("robot-model", robot.path, text)
