"""Which parts are welded or held, and which groups each ignores."""

from collections import defaultdict
from functools import cached_property

from botrail_usd.engines.physx.protocol import Driver
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Pose
from botrail_usd.usd.simulation.filters import group_members
from botrail_usd.usd.simulation.stage import SimulationStage, late_weld


class PhysxGrasps:
    """A part is welded to a carrier that PhysX moves. Any other carrier has it `held`, as a kinematic body."""

    def __init__(self, driver: Driver, world: World, stage: SimulationStage) -> None:
        self._driver, self._world, self._stage = driver, world, stage
        self.held: set[int] = set()
        self._welded: dict[int, str] = {}
        self._welds = dict(stage.welds)
        self._ignored: dict[str, set[int]] = defaultdict(set)
        # An edit takes milliseconds, so those that a reset calls for wait until it is clear that they are needed.
        self._to_heed: set[tuple[int, str]] = set()

    def reset(self) -> None:
        """Ends every grasp. What is ignored goes on being so until `finish_reset`."""
        for body in sorted({*self._welded, *self.held}):
            self.end(body)
        self._to_heed = {(body, group) for group, bodies in self._ignored.items() for body in bodies}

    def finish_reset(self) -> None:
        """Switches back on the collisions that have not been ignored again since `reset`."""
        while self._to_heed:
            self.set_ignored(*min(self._to_heed), False)

    def begin(self, body: int, carrier: int, carrier_from_body: Pose) -> None:
        paths, driver = self._stage.bodies, self._driver
        if self._world.bodies[carrier].kind not in ("link", "dynamic"):
            self.held.add(body)
            driver.edit(paths[body], {"physics:kinematicEnabled": True})
            return
        if (body, carrier) not in self._welds:
            text, self._welds[body, carrier] = late_weld(f"weld_{body}_{carrier}", paths[carrier], paths[body])
            driver.add_layer(text)
        self._welded[body] = weld = self._welds[body, carrier]
        driver.edit(weld, {"physics:localPos0": carrier_from_body[:3], "physics:localRot0": carrier_from_body[3:]})
        driver.edit(weld, {"physics:jointEnabled": True})

    def end(self, body: int) -> None:
        if body in self._welded:
            self._driver.edit(self._welded.pop(body), {"physics:jointEnabled": False})
        elif body in self.held:
            self.held.remove(body)
            self._driver.edit(self._stage.bodies[body], {"physics:kinematicEnabled": False})

    def set_ignored(self, body: int, group: str, ignored: bool) -> bool:
        """Returns whether that changed anything."""
        self._to_heed.discard((body, group))
        if ignored == (body in self._ignored[group]):
            return False
        self._ignored[group] ^= {body}
        extra = [self._stage.bodies[other] for other in sorted(self._ignored[group])]
        for member in self._groups.get(group, ()):
            for actor in self._stage.filter_prims[member]:
                self._driver.edit(actor, {"physics:filteredPairs": [*self._stage.filters[member], *extra]})
        return True

    @cached_property
    def _groups(self) -> dict[str, list[int]]:
        return group_members(self._world)
