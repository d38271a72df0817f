"""Which pairs of bodies do not collide."""

from collections import defaultdict

from botrail_usd.folding.world import GROUND, World

_IMMOVABLE = ("static", "kinematic", "belt")


def group_members(world: World) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for index, body in enumerate(world.bodies):
        if body.group is not None and body.colliders:
            groups[body.group].append(index)
    return dict(groups)


def filtered_pairs(world: World) -> dict[int, list[int]]:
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
    return pairs
