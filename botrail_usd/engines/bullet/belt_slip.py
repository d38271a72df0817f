"""Makes a belt's friction oppose the slip of the parts that slide on it.

Bullet lays a contact's first friction direction along the slip at the start of the step, and the second direction
forbids slip across the first. So no contact force can turn the slip: a part behind a stop keeps any sideways speed
that it once had, and wanders off. An applied force does turn the slip, because Bullet adds it before it lays the
directions. The friction across the slip, which should be zero, is therefore handed back as a force in the next tick.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from botrail_usd.engines.bullet.client import BASE, Client
from botrail_usd.engines.bullet.kernels import friction_across_slip, limit_wrenches, sliding_parts
from botrail_usd.engines.bullet.kinematic_bodies import KinematicBodies
from botrail_usd.engines.bullet.loading import LoadedWorld
from botrail_usd.folding.world import GROUND
from botrail_usd.geometry.transforms import Floats, Ints

# The share that is handed back. It sets how soon the slip turns, not where it ends; the delay makes a full share ring.
_SHARE = 0.5
# A tick may undo a part's motion across its slip, but not reverse it, and may add only this share to it.
# Without that limit, a part that sticks to a stop or to another part would chatter and creep.
_GROWTH = 0.1
_NO_PARTS = np.empty(0, dtype=np.int64)


class _Load(NamedTuple):
    uid: int
    centre: list[float]
    force: list[float]
    torque: list[float]


class BeltSlip:
    """`sliding` lists the free parts that slide on a running belt as the tick begins."""

    def __init__(
        self,
        client: Client,
        loaded: LoadedWorld,
        kinematic_bodies: KinematicBodies,
        poses: Floats,
        velocities: Floats,
        dt: float,
    ) -> None:
        self._client = client
        self._loaded = loaded
        self._kinematic_bodies = kinematic_bodies
        self._poses = poses
        self._velocities = velocities
        self._dt = dt
        self._inertias = np.ones((len(poses), 2))
        for body in loaded.rigids:
            if body != GROUND:
                self.weigh(body)
        self.sliding: Ints = _NO_PARTS
        self._loads: list[_Load] = []
        self._placed: set[int] = set()

    def weigh(self, body: int) -> None:
        """Takes in the mass that the body has now."""
        rigid = self._loaded.rigids[body]
        self._inertias[body] = rigid.mass, rigid.moments.min()

    def forget(self, body: int) -> None:
        """Disregards the last contacts of a body that has been put somewhere else."""
        self._placed.add(body)

    def begin_tick(self, free: Ints, boxes: Floats, substeps: Sequence[Sequence[Any]]) -> None:
        """`substeps` holds the results of `getContactPoints` in the last tick."""
        belts = self._kinematic_bodies.running
        surfaces = self._kinematic_bodies.surfaces
        self.sliding = _NO_PARTS
        if len(belts) and len(free):
            self.sliding = sliding_parts(free, belts, surfaces, self._poses, self._velocities, boxes)
        self._loads.clear()
        if len(self.sliding) and substeps and (contacts := self._belt_contacts(substeps[-1])):
            wrenches = friction_across_slip(
                self.sliding, np.array(contacts), surfaces, self._poses, self._velocities, self._loaded.centres
            )
            wrenches[:, 3:] *= -_SHARE
            limit_wrenches(self.sliding, wrenches, self._velocities, self._inertias, self._dt, _GROWTH)
            for part, row in zip(self.sliding.tolist(), wrenches.tolist(), strict=True):
                if part not in self._placed:
                    self._loads.append(_Load(self._loaded.rigids[part].ids[0], row[:3], row[3:6], row[6:]))
        self._placed.clear()

    def begin_substep(self) -> None:
        client = self._client
        for uid, centre, force, torque in self._loads:
            client.applyExternalForce(uid, BASE, force, centre, client.WORLD_FRAME)
            client.applyExternalTorque(uid, BASE, torque, client.WORLD_FRAME)

    def _belt_contacts(self, points: Sequence[Any]) -> list[tuple[float, ...]]:
        """The points between sliding parts and running belts, as rows for `friction_across_slip`."""
        rigids = self._loaded.rigids
        row_of = {rigids[part].ids[0]: row for row, part in enumerate(self.sliding.tolist())}
        belt_of = {uid: belt for belt in self._kinematic_bodies.running.tolist() for uid in rigids[belt].ids}
        contacts = []
        for _, id_a, id_b, _, _, point, _, normal, _, _, _, _, side_drag, across in points:
            if id_a in row_of and id_b in belt_of:
                contacts.append((row_of[id_a], belt_of[id_b], *point, *normal, *across, side_drag))
            elif id_b in row_of and id_a in belt_of:
                contacts.append((row_of[id_b], belt_of[id_a], *point, *normal, *across, -side_drag))
        return contacts
