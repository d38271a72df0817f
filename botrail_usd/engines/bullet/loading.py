"""Builds a `World` in Bullet, and knows which Bullet link each body became."""

from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from botrail_usd.engines.bullet.belt_clearance import with_belt_clearance
from botrail_usd.engines.bullet.client import BASE, Client
from botrail_usd.engines.bullet.mechanism import Mechanism, jointed_sets
from botrail_usd.engines.bullet.multibody import Multibody
from botrail_usd.engines.bullet.rigid import Rigid
from botrail_usd.engines.bullet.urdf import UrdfLoader
from botrail_usd.folding.layers import sort_into_layers
from botrail_usd.folding.world import GROUND, Body, World, kept_apart
from botrail_usd.geometry.shapes import Box, Collider
from botrail_usd.geometry.transforms import IDENTITY, make_pose

_GROUND_REACH = 200.0
_GROUND_DEPTH = 20.0


class LoadedWorld:
    """`handles[body]` lists its (Bullet body, link) pairs, and `centres[body]` is their frame in the body's."""

    def __init__(self, client: Client, world: World) -> None:
        self._client, self._apart = client, world.apart
        if any(collider.material.stiffness for body in world.bodies for collider in body.colliders):
            # A spring has to push on the velocity.
            client.setPhysicsEngineParameter(useSplitImpulse=0)
        parts = [body for body in world.bodies if body.kind == "dynamic"]
        bounciest = max((collider.material.restitution for body in parts for collider in body.colliders), default=0.0)
        loose = with_belt_clearance({i: body for i, body in enumerate(world.bodies) if body.kind != "link"})
        if world.ground is not None:
            loose[GROUND] = _ground(world, world.ground)
        layers = sort_into_layers(world)
        layer_of = {body: (i, layers.through[i]) for i, members in enumerate(layers.members) for body in members}
        with TemporaryDirectory() as folder:
            loader = UrdfLoader(client, Path(folder))
            self.robots = [Multibody(client, loader, each, world.bodies) for each in world.articulations]
            self.mechanisms = [Mechanism(client, loader, each, world) for each in jointed_sets(world)]
            self.jointed = {body: mechanism for mechanism in self.mechanisms for body in mechanism.links}
            self.rigids = {
                i: Rigid(client, loader, body, bounciest, *layer_of.get(i, (-1, ())))
                for i, body in loose.items()
                if i not in self.jointed
            }

        self.handles = {i: [(uid, BASE) for uid in rigid.ids] for i, rigid in self.rigids.items()}
        centres = {i: rigid.centre for i, rigid in self.rigids.items()}
        for robot in self.robots:
            self.handles.update({i: [(robot.id, link)] for i, link in zip(robot.bodies, robot.links, strict=True)})
            centres.update(zip(robot.bodies, robot.centres, strict=True))
        for i, mechanism in self.jointed.items():
            self.handles[i], centres[i] = [(mechanism.id, mechanism.links[i])], mechanism.centres[i]
        self.centres = np.array([centres.get(i, IDENTITY) for i in range(len(world.bodies))]).reshape(-1, 7)
        self.body_of = {handle: body for body, handles in self.handles.items() for handle in handles}

        self.groups: dict[str, list[int]] = {}
        for i, body in enumerate(world.bodies):
            if body.group is not None and body.colliders:
                self.groups.setdefault(body.group, []).append(i)
        for members in self.groups.values():
            for a, b in combinations(members, 2):
                if {world.bodies[a].kind, world.bodies[b].kind} & {"dynamic", "link"}:
                    self.set_colliding(a, b, False)
        for a, b in layers.pairs:
            self.set_colliding(a, b, False)

    def forget_contacts(self, body: int) -> None:
        if body in self.rigids:
            self.rigids[body].forget_contacts()
        elif body in self.jointed:
            self.jointed[body].forget_contacts()
        else:
            next(robot for robot in self.robots if body in robot.bodies).forget_contacts()

    def set_colliding(self, a: int, b: int, colliding: bool) -> None:
        """Overrules the pair's collision filters from now on, unless the world keeps the two apart."""
        colliding = colliding and not kept_apart(self._apart, a, b)
        for (id_a, link_a), (id_b, link_b) in product(self.handles[a], self.handles[b]):
            # The links of one robot never collide.
            if id_a != id_b or a in self.jointed:
                self._client.setCollisionFilterPair(id_a, id_b, link_a, link_b, colliding)


def _ground(world: World, height: float) -> Body:
    """A box, since Bullet's plane finds one contact point a step and lets whatever lands on it rock."""
    places = np.array([body.pose[:2] for body in world.bodies] or [np.zeros(2)])
    low, high = places.min(axis=0) - _GROUND_REACH, places.max(axis=0) + _GROUND_REACH
    pose = make_pose((*(low + high) / 2, height - _GROUND_DEPTH / 2))
    return Body("ground", "static", pose, (Collider(Box((high[0] - low[0], high[1] - low[1], _GROUND_DEPTH))),))
