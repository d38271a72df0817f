"""Which pairs of bodies do not collide."""

from collections import defaultdict
from collections.abc import Sequence

from pxr import Sdf

from botrail_usd.folding.layers import Layers
from botrail_usd.folding.world import GROUND, World
from botrail_usd.usd.core.specs import set_targets
from botrail_usd.usd.simulation.specs import define_child, scope

_IMMOVABLE = ("static", "kinematic", "belt")


def group_members(world: World) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for index, body in enumerate(world.bodies):
        if body.group is not None and body.colliders:
            groups[body.group].append(index)
    return dict(groups)


def write_collision_groups(root: Sdf.PrimSpec, layers: Layers, bodies: Sequence[str]) -> None:
    for number, (members, through) in enumerate(zip(layers.members, layers.through, strict=True)):
        folder = scope(root, "CollisionGroups")
        group = define_child(folder, f"group_{number}", "PhysicsCollisionGroup")
        set_targets(group, "collection:colliders:includes", [bodies[body] for body in members])
        set_targets(group, "physics:filteredGroups", [f"{folder.path}/group_{other}" for other in through])


def filtered_pairs(world: World, layers: Layers) -> dict[int, list[int]]:
    """For some bodies, the others that they pass through. Every member of a group has an entry, if an empty one."""
    bodies = world.bodies
    robot_of = {a.first_body + link: a for a in world.articulations for link in range(len(a.model.links))}

    def apart_already(a: int, b: int) -> bool:
        if a in robot_of:
            return robot_of[a] is robot_of.get(b)
        return a == b or (bodies[a].kind in _IMMOVABLE and bodies[b].kind in _IMMOVABLE)

    pairs = {
        body: [other for other in members if not apart_already(body, other)]
        for members in group_members(world).values()
        for body in members
    }
    for a, b in layers.pairs:
        if bodies[a].colliders and bodies[b].colliders and not apart_already(a, b):
            holder, other = (b, a) if bodies[a].kind in _IMMOVABLE else (a, b)
            pairs.setdefault(holder, []).append(other)
    # A base that cannot yield would fight whatever else cannot: its stand, its vehicle, the ground.
    immovable = [index for index, body in enumerate(bodies) if body.kind in _IMMOVABLE and body.colliders]
    if world.ground is not None:
        immovable.append(GROUND)
    for body, robot in robot_of.items():
        link = body - robot.first_body
        # PhysX itself spares the first link of a fixed robot.
        spared = robot.base == "floating" or (robot.base == "fixed" and link == 0)
        if not spared and bodies[body].colliders and robot.model.rigid_root(link) == 0:
            pairs[body] = sorted({*pairs.get(body, ()), *immovable})
    return {body: list(dict.fromkeys(others)) for body, others in pairs.items()}
