"""A body outside any articulation, which is at any time free, driven or frozen."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from botrail_usd.engines.bullet.client import BASE, IMMOVABLE, MOBILE, UNTOUCHABLE, Client, in_layer
from botrail_usd.engines.bullet.materials import by_material, surface
from botrail_usd.engines.bullet.urdf import UrdfLoader
from botrail_usd.folding.world import Body
from botrail_usd.geometry.mass import principal_axes
from botrail_usd.geometry.shapes import Collider, Inertial
from botrail_usd.geometry.transforms import Floats, Pose, compose, make_pose, relative

# Bullet ignores the velocity of a body without mass, so a driven one is made too heavy for any contact to move.
_DRIVEN_MASS = 1e12
_DRIVEN = Inertial(_DRIVEN_MASS, np.zeros(3), _DRIVEN_MASS * np.eye(3))
# An offset makes even one collider a compound. Only compounds drop stale contact points before they add new ones,
# and without that a part that slides over the body keeps losing the corners that it stands on.
_OFF_CENTRE = make_pose((1e-9, 0.0, 0.0))
_STILL = (0.0, 0.0, 0.0)


class Rigid:
    """A dynamic body is one Bullet body; any other is one for each of its materials.

    Bullet's frame for it is `centre`: the principal axes at the centre of mass, in the body's own frame.
    `layer` is -1 for a body in none.
    """

    def __init__(
        self, client: Client, loader: UrdfLoader, body: Body, bounciest: float, layer: int, through: Sequence[int]
    ) -> None:
        self._mobile, self._immovable = in_layer(MOBILE, layer, through), in_layer(IMMOVABLE, layer, through)
        self._client, self._body = client, body
        self._filter: tuple[int, int] | None = None
        self._placed: tuple[bytes, list[float]] = b"", []
        dynamic = body.kind == "dynamic"
        inertial = body.inertial if dynamic and body.inertial else _DRIVEN
        self.mass, (self.moments, self.centre) = inertial.mass, principal_axes(inertial)
        frame = self.centre if dynamic else _OFF_CENTRE
        self.ids: list[int] = []
        for colliders in [list(body.colliders)] if dynamic else by_material(body.colliders):
            link = self._link(loader, colliders, frame)
            pose = compose(body.pose, self.centre)
            uid = loader.load([link], pose, useMaximalCoordinates=True, useFixedBase=body.kind == "static")
            client.changeDynamics(uid, BASE, **surface(colliders, 0.0 if dynamic else bounciest))
            self.ids.append(uid)
        if dynamic:
            self.free()
        else:
            self.freeze()

    def free(self) -> None:
        """Hands the body to gravity and contact."""
        body = self._body
        self._activate(self.mass, self.moments.tolist(), body.linear_damping, body.angular_damping)
        self._set_filter(self._mobile)

    def drive(self) -> None:
        """Makes the body keep whatever velocity it is given, but for gravity."""
        self._activate(_DRIVEN_MASS, [_DRIVEN_MASS] * 3, 0.0, 0.0)
        self._set_filter(self._immovable)

    def freeze(self, present: bool = True) -> None:
        """Makes the body scenery, which costs next to nothing."""
        client = self._client
        for uid in self.ids:
            client.resetBaseVelocity(uid, _STILL, _STILL)
            client.changeDynamics(uid, BASE, mass=0.0, activationState=client.ACTIVATION_STATE_SLEEP)
        self._set_filter(self._immovable if present else UNTOUCHABLE)

    def set_mass(self, mass: float) -> None:
        """The inertia is scaled with it. Bullet is told by the next `free`."""
        self.moments = self.moments * (mass / self.mass)
        self.mass = mass

    def set_pose(self, pose: Pose) -> None:
        """Also stops the body."""
        # A belt is put back in the same place before every step.
        if (key := pose.tobytes()) != self._placed[0]:
            self._placed = key, compose(pose, self.centre).tolist()
        values = self._placed[1]
        for uid in self.ids:
            self._client.resetBasePositionAndOrientation(uid, values[:3], values[3:])

    def set_velocity(self, linear: Floats, angular: Floats) -> None:
        for uid in self.ids:
            self._client.resetBaseVelocity(uid, linear.tolist(), angular.tolist())

    def forget_contacts(self) -> None:
        """Also tells the broad phase where a frozen body now is."""
        current, self._filter = self._filter, None
        self._set_filter(current or UNTOUCHABLE)

    def _link(self, loader: UrdfLoader, colliders: Sequence[Collider], frame: Pose) -> str:
        """The text of its link, with the colliders in `frame`. Bodies that are alike share one."""
        placed = tuple((each.shape, each.pose.tobytes()) for each in colliders)
        key = self.mass, self.moments.tobytes(), frame.tobytes(), placed
        if key not in loader.rigid_links:
            # A later change of inertia takes effect one step late, so it is loaded with the one that it will use.
            principal = Inertial(self.mass, np.zeros(3), np.diag(self.moments))
            centred = [replace(each, pose=relative(frame, each.pose)) for each in colliders]
            loader.rigid_links[key] = loader.link("body", principal, centred)
        return loader.rigid_links[key]

    def _activate(self, mass: float, moments: list[float], linear_damping: float, angular_damping: float) -> None:
        for uid in self.ids:
            self._client.changeDynamics(
                uid,
                BASE,
                mass=mass,
                localInertiaDiagonal=moments,
                # Bullet's damping is the share of the velocity that is lost in a second.
                linearDamping=-math.expm1(-linear_damping),
                angularDamping=-math.expm1(-angular_damping),
                activationState=self._client.ACTIVATION_STATE_DISABLE_SLEEPING,
            )

    def _set_filter(self, wanted: tuple[int, int]) -> None:
        if wanted != self._filter:
            self._filter = wanted
            for uid in self.ids:
                self._client.setCollisionFilterGroupMask(uid, BASE, *(wanted if self._body.colliders else UNTOUCHABLE))
