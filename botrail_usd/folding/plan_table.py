"""Tabulates a physical fold."""

from collections.abc import Iterator

from botrail_usd.cell.mounts import OnDevice
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.holding import holding_warning
from botrail_usd.folding.joints import joint_reasons
from botrail_usd.folding.masses import unit_inertial
from botrail_usd.folding.overlaps import overlap_warnings
from botrail_usd.folding.plan import PhysicsPlan, PlanRow


def tabulate(physical: PhysicalFold) -> PhysicsPlan:
    fold, tree = physical.fold, physical.fold.cell.tree
    rows: list[PlanRow] = []
    if (height := physical.options.ground_height) is not None:
        rows.append(PlanRow(name="ground", kind="ground", members=[], reason=f"plane at z = {height:g}", mass_kg=None))
    joined = joint_reasons(fold)
    for index, (unit, still) in enumerate(zip(fold.units, physical.held_still, strict=True)):
        rows.append(
            PlanRow(
                name=unit.name,
                kind="fixed" if still else "dynamic",
                members=[tree.nodes[member].name for member in unit.members],
                reason=", ".join([unit.reason if unit.mount else still or unit.reason, *joined.get(index, ())]),
                mass_kg=unit_inertial(tree, unit).mass,
            )
        )
    for name, robot in fold.cell.robots.items():
        bodies, members = physical.robots[name], list(robot.model.link_names)
        reason = _robot_reason(physical, robot)
        rows.append(PlanRow(name=name, kind="robot", members=members, reason=reason, mass_kg=bodies.mass))
    return PhysicsPlan(physical.options.scope, rows, [text for _, _, text in cautions(physical)])


def cautions(physical: PhysicalFold) -> Iterator[tuple[str, str, str]]:
    """What the bake will do that its author may not expect: a check's code, a prim's path, and the words."""
    fold = physical.fold
    paths = [fold.cell.tree.nodes[unit.roots[0]].path for unit in fold.units]
    paths += [link.path for robot in fold.cell.robots.values() for link in robot.model.links]
    for body, text in overlap_warnings(physical):
        yield "overlap", paths[body], text
    for belt, slab in zip(physical.belts, physical.slabs, strict=True):
        if not belt.speed:
            text = f"belt {belt.name} states no velocity, so it stands until set_speed runs it along its longer side"
            yield "unsupported-belt", belt.path, f"{text}; state its physxSurfaceVelocity:surfaceVelocity"
        if not slab.beds:
            yield (
                "unsupported-belt",
                belt.path,
                f"belt {belt.name} has nothing under it, so its surface is the bottom of its zone",
            )
        for bed in dict.fromkeys(physical.solids.body[list(slab.beds)].tolist()):
            if physical.held_still[bed] is None:
                text = (
                    f"belt {belt.name} lies on {fold.units[bed].name}, which is loose, and stays behind if that moves"
                )
                yield "unsupported-belt", belt.path, text
    for name, robot in fold.cell.robots.items():
        if not physical.simulates(robot):
            continue
        for text in physical.robots[name].warnings:
            yield "robot-model", robot.path, text
        if too_weak := holding_warning(physical, robot):
            yield "robot-model", robot.path, too_weak


def _robot_reason(physical: PhysicalFold, robot: PlacedRobot) -> str:
    if not physical.simulates(robot):
        return f"{'declared kinematic' if robot.kinematic else 'not declared dynamic'}, so it follows its plan exactly"
    power = {None: "powered if a program drives it", True: "powered", False: "unpowered"}[
        physical.options.power_of(robot.name)
    ]
    gripper = ", friction gripper" if robot.gripper else ""
    return f"{robot.model.dof} servos, {power}{gripper}, {_base(physical, robot)}"


def _base(physical: PhysicalFold, robot: PlacedRobot) -> str:
    mount = physical.fold.cell.mounts.get(robot.path)
    return (
        f"base on {mount.device}"
        if isinstance(mount, OnDevice)
        else "floating base"
        if robot.floating
        else "fixed base"
    )
