"""What can be tested of the Isaac Sim engine outside Isaac Sim, and what it owes the user's stage inside."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from engines.worlds import DT, at, part, run, slab
from pxr import Gf, Tf, Usd, UsdGeom, UsdPhysics, UsdUtils

import botrail_usd as bt
from botrail_usd.engines.isaacsim.stage import PrivateStage
from botrail_usd.engines.registry import choose_engine, engine_problems, installed_engines, open_engine
from botrail_usd.folding.world import World
from botrail_usd.geometry.shapes import Material
from botrail_usd.usd.simulation.stage import late_material, late_weld, write_simulation_stage

INSIDE = "isaacsim" in installed_engines()
inside = pytest.mark.skipif(not INSIDE, reason="needs Isaac Sim: see tests/engines/in_isaac_sim.py")


@pytest.mark.skipif(INSIDE, reason="this is Isaac Sim")
def test_naming_it_outside_isaac_sim_says_what_to_do():
    with pytest.raises(bt.BotrailError, match=r'not Isaac Sim.*SimulationApp.*pip install "isaacsim\['):
        bt.Scene().simulate_physics(0.1, physics=bt.Physics("isaacsim"))


@pytest.mark.skipif(INSIDE, reason="this is Isaac Sim")
@pytest.mark.parametrize(
    ("modules", "problem"),
    [
        (["omni.physx"], "is not loaded"),
        (["omni.physx", "omni.physics.tensors", "omni.physics.tensors.impl.api"], "too old"),
    ],
    ids=["without the extension", "Isaac Sim 5"],
)
def test_the_problem_follows_from_the_modules_that_are_loaded(monkeypatch, modules, problem):
    for name in ("omni.kit.app", *modules):
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(get_app=object))
    assert problem in engine_problems()["isaacsim"]


def test_the_private_stage_takes_every_kind_of_edit_and_leaves_the_cache():
    written = write_simulation_stage(World((part(at()), part(at(1.0)), slab("belt", at(2.0), (1.0, 1.0, 0.1)))))
    first, second, belt = written.bodies
    private = PrivateStage(written.text())
    cache, key = UsdUtils.StageCache.Get(), Usd.StageCache.Id.FromLongInt(private.id)
    stage, resynced = cache.Find(key), []
    listener = Tf.Notice.Register(Usd.Notice.ObjectsChanged, lambda n, _: resynced.extend(n.GetResyncedPaths()), stage)

    text, weld = late_weld("weld", first, second)
    private.add_layer(text)
    private.edit(weld, {"physics:localRot0": np.array([1.0, 0.0, 0.0, 0.0]), "physics:jointEnabled": True})
    private.edit(weld, {"physics:body0": [belt]})
    private.edit(belt, {"physxSurfaceVelocity:surfaceVelocity": np.array([0.25, 0.0, 0.0])})
    listener.Revoke()
    text, material = late_material("own", Material(0.2))
    private.add_layer(text)
    private.edit(f"{first}/collider_0", {"material:binding:physics": [material]})
    private.edit(material, {"physics:dynamicFriction": 0.25})

    joint = UsdPhysics.FixedJoint.Get(stage, weld)
    assert resynced == [weld]
    assert joint.GetLocalRot0Attr().Get() == Gf.Quatf(0, 1, 0, 0)
    assert joint.GetJointEnabledAttr().Get()
    assert (joint.GetBody0Rel().GetTargets(), joint.GetBody1Rel().GetTargets()) == ([belt], [second])
    assert stage.GetAttributeAtPath(f"{belt}.physxSurfaceVelocity:surfaceVelocity").Get() == (0.25, 0, 0)
    assert stage.GetRelationshipAtPath(f"{first}/collider_0.material:binding:physics").GetTargets() == [material]
    assert stage.GetAttributeAtPath(f"{material}.physics:dynamicFriction").Get() == 0.25
    private.close()
    assert not cache.Contains(key)


@inside
def test_auto_is_isaac_sim_and_ovphysx_is_refused():
    assert choose_engine("auto") == "isaacsim"
    with pytest.raises(bt.BotrailError, match="must not be loaded"):
        choose_engine("physx")


@inside
def test_the_open_stage_is_left_as_it_was_and_still_plays():
    import omni.kit.app
    import omni.timeline
    import omni.usd

    omni.usd.get_context().new_stage()
    stage = omni.usd.get_context().get_stage()
    UsdPhysics.Scene.Define(stage, "/Physics")
    cube = UsdGeom.Cube.Define(stage, "/Cube")
    UsdPhysics.RigidBodyAPI.Apply(cube.GetPrim())
    UsdPhysics.CollisionAPI.Apply(cube.GetPrim())
    before = stage.ExportToString()
    world = World((part(at(z=1.0)),))
    sim = open_engine("isaacsim", world, DT)
    try:
        run(sim, 0.2)
        with pytest.raises(bt.BotrailError, match="another stage"):
            open_engine("isaacsim", world, DT)
    finally:
        sim.close()
    assert stage.ExportToString() == before

    timeline = omni.timeline.get_timeline_interface()
    timeline.play()
    for _ in range(30):
        omni.kit.app.get_app().update()
    fallen = cube.GetLocalTransformation().ExtractTranslation().GetLength()
    timeline.pause()
    omni.kit.app.get_app().update()
    with pytest.raises(bt.BotrailError, match="Pausing is not enough"):
        open_engine("isaacsim", world, DT)
    timeline.stop()
    omni.kit.app.get_app().update()
    assert fallen > 0.01
