"""The simulation stage that Isaac Sim's PhysX is given, which shares no layer with the user's stage."""

from pxr import Gf, Sdf, Usd, UsdUtils

from botrail_usd.engines.physx.protocol import Edits
from botrail_usd.usd.core.specs import Types, set_attribute
from botrail_usd.usd.simulation.stage import ROOT, SCENE


class PrivateStage:
    """PhysX finds it in USD's stage cache by `id`, and follows its edits."""

    def __init__(self, text: str) -> None:
        layer = _layer(text)
        # Isaac Sim defaults to the GPU, where parts fall through belts.
        scene = layer.GetPrimAtPath(SCENE)
        set_attribute(scene, "physxScene:enableGPUDynamics", Types.Bool, False)
        set_attribute(scene, "physxScene:broadphaseType", Types.Token, "MBP", uniform=True)
        self._stage = Usd.Stage.Open(layer)
        self.id: int = UsdUtils.StageCache.Get().Insert(self._stage).ToLongInt()

    def edit(self, path: str, values: Edits) -> None:
        prim = self._stage.GetPrimAtPath(path)
        for name, value in values.items():
            if isinstance(value, list):
                prim.GetRelationship(name).SetTargets(value)
            elif isinstance(value, bool | float):
                prim.GetAttribute(name).Set(value)
            else:
                x, y, z, *real = map(float, value)
                prim.GetAttribute(name).Set(Gf.Quatf(real[0], x, y, z) if real else Gf.Vec3f(x, y, z))

    def add_layer(self, text: str) -> None:
        # A sublayer or a reference would resync the root prim, and PhysX would load every body anew.
        layer = _layer(text)
        with Sdf.ChangeBlock():
            for prim in layer.GetPrimAtPath(ROOT).nameChildren:
                Sdf.CopySpec(layer, prim.path, self._stage.GetRootLayer(), prim.path)

    def close(self) -> None:
        UsdUtils.StageCache.Get().Erase(self._stage)


def _layer(text: str) -> Sdf.Layer:
    layer = Sdf.Layer.CreateAnonymous("simulation.usda")
    layer.ImportFromString(text)
    return layer
