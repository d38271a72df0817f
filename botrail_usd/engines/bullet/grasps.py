"""Which parts are welded or held, and which groups each ignores."""

from botrail_usd.engines.bullet.client import BASE, Client
from botrail_usd.engines.bullet.loading import LoadedWorld
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Pose, compose, relative

_WELD_FORCE = 1e9


class BulletGrasps:
    def __init__(self, client: Client, loaded: LoadedWorld, world: World) -> None:
        self._client, self._loaded, self._bodies = client, loaded, world.bodies
        self.gravity = world.gravity
        self.held: set[int] = set()
        self._welds: dict[int, int] = {}
        self._ignored: dict[int, dict[str, bool]] = {}

    @property
    def welded(self) -> list[int]:
        return list(self._welds)

    def begin(self, body: int, carrier: int, carrier_from_body: Pose) -> None:
        if self._bodies[carrier].kind == "link":
            self._welds[body] = self._weld(body, carrier, carrier_from_body)
        else:
            self.held.add(body)
            self._filter(body)

    def end(self, body: int) -> bool:
        """Whether there was a grasp to end."""
        if body in self._welds:
            self._client.removeConstraint(self._welds.pop(body))
        elif body in self.held:
            self.held.remove(body)
            self._filter(body)
        else:
            return False
        return True

    def set_ignored(self, body: int, group: str, ignored: bool) -> None:
        if ignored != self._ignored.get(body, {}).get(group, False) and group != self._bodies[body].group:
            self._ignored.setdefault(body, {})[group] = ignored
            self._filter(body)

    def ignore_nothing(self) -> None:
        for body, groups in self._ignored.items():
            for group in groups:
                self.set_ignored(body, group, False)

    def begin_substep(self, step: float) -> None:
        """Turns a welded part's weight into velocity, since Bullet's weld overlooks the forces on the part."""
        client = self._client
        for body in self._welds:
            rigid = self._loaded.rigids[body]
            uid = rigid.ids[0]
            if self._bodies[body].weightless:
                continue
            centre, linear = client.getBasePositionAndOrientation(uid)[0], client.getBaseVelocity(uid)[0]
            client.resetBaseVelocity(uid, [v + g * step for v, g in zip(linear, self.gravity, strict=True)])
            client.applyExternalForce(uid, BASE, [-rigid.mass * g for g in self.gravity], centre, client.WORLD_FRAME)

    def _filter(self, body: int) -> None:
        """Restates the pairs that were ever ignored, for which Bullet no longer looks at the bodies' own filters."""
        for group, ignored in self._ignored.get(body, {}).items():
            for other in self._loaded.groups.get(group, ()):
                both_driven = body in self.held and self._bodies[other].kind not in ("dynamic", "link")
                self._loaded.set_colliding(body, other, not (ignored or both_driven))

    def _weld(self, body: int, carrier: int, carrier_from_body: Pose) -> int:
        """Not as Bullet has the two now: a weld sags under load, and each new load of the world would add to that."""
        client, handles, centres = self._client, self._loaded.handles, self._loaded.centres
        frame = relative(centres[carrier], compose(carrier_from_body, centres[body])).tolist()
        origin = (0.0, 0.0, 0.0)
        ends = *handles[carrier][0], *handles[body][0]
        weld: int = client.createConstraint(*ends, client.JOINT_FIXED, origin, frame[:3], origin, frame[3:])
        client.changeConstraint(weld, maxForce=_WELD_FORCE)
        return weld
