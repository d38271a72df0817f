"""What the engine will have to push apart in its first step."""

from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.indices import BodyIndex, as_unit, numbered
from botrail_usd.cell.mounts import OnLink
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.pools import pool_of
from botrail_usd.folding.world import kept_apart
from botrail_usd.geometry.collision import CONTACT_DEPTH
from botrail_usd.geometry.meshes import bounds


def overlap_warnings(physical: PhysicalFold) -> list[tuple[int, str]]:
    """One for each pair of bodies, of which at least one is the engine's, that are more than resting on each other."""
    fold, solids, ground = physical.fold, physical.solids, physical.options.ground_height
    parked = {unit for source in fold.cell.devices_of(Source) for unit in pool_of(fold, source).parked}
    in_play = solids.collides & ~solids.mask(solids.of_bodies(sorted(parked)))
    # Each body of the engine's, with the robot whose links it does not meet.
    movers: dict[BodyIndex, str | None] = {
        index: unit.mount.robot if isinstance(unit.mount, OnLink) else None
        for index, unit in numbered(as_unit, fold.units)
        if physical.held_still[index] is None and index not in parked
    }
    for name, robot in fold.cell.robots.items():
        links = range(len(robot.model.links)) if physical.simulates(robot) else ()
        movers |= {fold.link_body(name, link): name for link in links if robot.floating or robot.model.rigid_root(link)}
    welded = {frozenset(joint.ends) for joint in physical.joints if joint.freedom.strength}
    pairs: dict[frozenset[int], tuple[int, str]] = {}
    for body, own_robot in movers.items():
        objects = solids.of_bodies([body])
        for index in objects[in_play[objects]].tolist():
            for other in solids.body[solids.world.overlaps(index, in_play)].tolist():
                same_robot = own_robot and own_robot == movers.get(other, _robot_of(physical, other))
                passes = same_robot or {body, other} in welded or kept_apart(physical.apart, body, other)
                if other != body and not passes:
                    text = f"{fold.body_names[body]} overlaps {fold.body_names[other]}, and will be pushed out"
                    pairs.setdefault(frozenset((body, other)), (body, text))
            colliders = solids.world.objects[index]
            if (
                ground is not None
                and colliders
                and bounds(colliders, solids.start_poses[index])[0][2] < ground - CONTACT_DEPTH
            ):
                pairs.setdefault(
                    frozenset((body,)), (body, f"{fold.body_names[body]} is below the ground, and will be pushed out")
                )
    return list(pairs.values())


def _robot_of(physical: PhysicalFold, body: int) -> str | None:
    return next((name for name, first in reversed(physical.fold.first_link.items()) if body >= first), None)
