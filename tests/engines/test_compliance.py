"""Each contact point of a compliant surface is a spring."""

import pytest
from engines.worlds import CUBE, G, at, force_between, part, run

import botrail_usd as bt
from botrail_usd.folding.world import Body
from botrail_usd.geometry.shapes import Box, Collider, Material, Sphere


@pytest.mark.parametrize(("shape", "points"), [(Sphere(0.05), 1), (Box(CUBE), 4)])
@pytest.mark.parametrize(("mass", "stiffness", "damping"), [(1.0, 1e3, 50.0), (20.0, 1e5, 500.0)])
def test_a_body_sinks_by_its_weight_over_the_stiffness(load, shape, points, mass, stiffness, damping):
    mat = Collider(Box((1.0, 1.0, 0.2)), material=Material(stiffness=stiffness, damping=damping))
    sim = load(Body("mat", "static", at(z=-0.1), (mat,)), part(at(z=0.05), shape=shape, mass=mass), ground=None)
    forces = []
    run(sim, 1.5, lambda _: forces.append(force_between(sim, 0, 1)[2]))
    # The last before the body fell asleep.
    assert [force for force in forces if force][-1] == pytest.approx(-mass * G, rel=0.02)
    assert 0.05 - sim.poses[1, 2] == pytest.approx(mass * G / stiffness / points, rel=0.03)


@pytest.mark.parametrize("soft", ["mat", "box"])
def test_set_physics_makes_a_surface_compliant_and_rigid_again(engine, soft):
    def sinking():
        timeline = scene.simulate_physics(1.5, physics=bt.Physics(engine))
        return 0.25 - timeline.object_pose("box", 1.5)[0][2]

    scene = bt.Scene()
    scene.add_box("mat", (1.0, 1.0, 0.2), (0.0, 0.0, 0.1))
    scene.add_box("box", CUBE, (0.0, 0.0, 0.25))
    scene.set_physics("box", dynamic=True, mass=2.0)
    with pytest.raises(bt.BotrailError, match="Give contact_stiffness too"):
        scene.set_physics(soft, contact_damping=40.0)
    scene.set_physics(soft, contact_stiffness=1e3, contact_damping=40.0)
    scene.set_physics(soft, friction=0.7)
    assert sinking() == pytest.approx(2.0 * G / 4e3, rel=0.03)
    scene.set_physics(soft, contact_stiffness=0.0)
    assert sinking() == pytest.approx(0.0, abs=1e-4)
