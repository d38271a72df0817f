"""Changes the friction of a loaded body."""

from dataclasses import replace

from botrail_usd.engines.physx.protocol import Driver
from botrail_usd.folding.world import World
from botrail_usd.usd.simulation.colliders import collider_paths
from botrail_usd.usd.simulation.stage import SimulationStage, late_material


class Frictions:
    """Bodies share their materials, so one whose friction changes is first given a material of its own.

    The tensor API cannot do this: it does not reach a static body, and knows no compliance.
    """

    def __init__(self, driver: Driver, world: World, stage: SimulationStage) -> None:
        self._driver = driver
        self._world = world
        self._stage = stage
        self._own_materials: dict[int, str] = {}

    def set(self, body: int, friction: float) -> None:
        if path := self._own_materials.get(body):
            self._driver.edit(path, {"physics:staticFriction": friction, "physics:dynamicFriction": friction})
            return
        loaded = self._world.bodies[body]
        text, path = late_material(f"material_of_{body}", replace(loaded.colliders[0].material, friction=friction))
        self._driver.add_layer(text)
        for collider in collider_paths(self._stage.bodies[body], loaded):
            self._driver.edit(collider, {"material:binding:physics": [path]})
        self._own_materials[body] = path
