"""Handed-off cells, replayed in two clones by the Isaac Lab of `ISAACLAB_PYTHON`."""

from types import SimpleNamespace

import handoff_cells as cells
import numpy as np
import pytest
from authored_stages import belt, body, cube, opened
from gantries import gantry
from isaac_lab import isaac_lab

import botrail_usd as bt
from botrail_usd.files import bundled

PHYSICS = bt.Physics(world=True, settle=1.0)


def replay(scene, folder, physics=PHYSICS):
    scene.handoff(folder / "out", physics=physics)
    done = isaac_lab(folder / "out" / "run.py", "--num-envs", 2, "--trace", "trace.npz", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return SimpleNamespace(
        report=done.stdout,
        trace=dict(np.load(folder / "trace.npz")),
        cycle=dict(np.load(folder / "out" / "cycle.npz")),
        bake=scene.simulate_sequences(scene.sequence_names, physics=physics),
    )


def assert_edges_agree(run, key, sensor):
    baked = np.array([t for t, _ in run.bake.signal(sensor).edges[1:]]) / 0.01
    assert len(baked)
    for levels in run.trace[f"signal/{key}"].T:
        assert np.flatnonzero(np.diff(levels)) + 1 == pytest.approx(baked, abs=3)


def assert_ends_as_baked(run, key, name):
    baked = run.bake.object_pose(name, run.bake.duration)[0]
    assert np.linalg.norm(run.trace[f"pose/{key}"][-1, :, :3] - baked, axis=1).max() < 0.02


@pytest.fixture(scope="module")
def pick(tmp_path_factory):
    return replay(bt.Scene.open(bundled("stages") / "pick_cell.usda"), tmp_path_factory.mktemp("pick"))


def test_the_base_is_fixed(pick):
    poses = pick.trace["pose/arm"]
    assert poses.shape[1] == 2
    assert np.abs(poses - poses[0, 0]).max() < 1e-5


def test_the_arm_follows(pick):
    targets = pick.cycle["targets/arm"]
    assert np.ptp(targets, axis=0).max() > 1
    assert np.abs(pick.trace["joints/arm"] - targets[:, None]).max() < 0.02


def test_the_belt_carries(pick):
    speeds = pick.cycle["speed/belt"]
    start, end = np.flatnonzero(speeds)[0] + 20, np.flatnonzero(pick.cycle["signal/eye"])[0]
    assert end - start > 50
    travel = np.linalg.norm(pick.trace["pose/carton"][end, :, :3] - pick.trace["pose/carton"][start, :, :3], axis=1)
    assert travel / ((end - start) * 0.01) == pytest.approx([abs(speeds[start])] * 2, rel=0.02)


def test_the_beam_trips_with_the_bake(pick):
    assert_edges_agree(pick, "eye", "eye")


def test_the_carton_ends_on_the_pallet(pick):
    assert_ends_as_baked(pick, "carton", "carton")
    above_pallet = pick.trace["pose/carton"][-1, :, :3] - pick.trace["pose/pallet"][-1, :, :3]
    assert np.abs(above_pallet[:, :2]).max() < 0.2
    assert above_pallet[:, 2].min() > 0
    assert "part 'carton': ends" in pick.report


def test_two_robots_with_odd_names(tmp_path):
    run = replay(cells.two_robots(), tmp_path)
    for key, name in (("n2_big_boxes", cells.HELD), ("it_s_a_part", cells.GRIPPED), ("num_envs_2", cells.PARCEL)):
        assert_ends_as_baked(run, key, name)
        assert f"part {name!r}" in run.report
    assert run.trace["pose/it_s_a_part"][-1, :, :3] == pytest.approx(np.tile((0.5, 1.8, 0.195), (2, 1)), abs=0.02)
    for key in ("n1st_arm", "the_other_arm"):
        assert np.abs(run.trace[f"joints/{key}"] - run.cycle[f"targets/{key}"][:, None]).max() < 0.02
    assert_edges_agree(run, "n0_zone", cells.HAND_ZONE)
    assert_edges_agree(run, "class_2", cells.HAND_BEAM)


def test_belts_pools_vehicles_and_lifts(tmp_path):
    run = replay(cells.devices(), tmp_path)
    for name in ("lower", "upper", "turner", "tote", "parcel"):
        assert_ends_as_baked(run, name, name)
    assert run.trace["pose/upper"][-1, :, 0] == pytest.approx([0.305] * 2, abs=0.005)
    assert run.trace["pose/panda"][-1, :, :3] == pytest.approx(np.tile((0.6, -2.7, 0.21), (2, 1)), abs=0.002)
    in_play = run.trace["pose/a"][:, :, 2] > 0
    assert (np.diff(in_play, axis=0).sum(axis=0) >= 3).all()
    assert_edges_agree(run, "gate", "gate")


def test_a_rotary_table_on_a_slide(tmp_path):
    run = replay(cells.turntable(), tmp_path)
    assert run.trace["pose/blank"][-1, :, :3] == pytest.approx(np.tile((0.2, 0.3, 0.275), (2, 1)), abs=0.01)
    assert_edges_agree(run, "at_work", "at_work")


def test_a_robot_that_follows_its_plan_carries_too(tmp_path):
    scene = bt.Scene.open(bundled("stages") / "pick_cell.usda")
    scene.set_robot_physics(dynamic=False)
    assert_ends_as_baked(replay(scene, tmp_path), "carton", "carton")


def test_a_part_that_goes_astray_is_reported(tmp_path):
    bt.Scene.open(bundled("stages") / "pick_cell.usda").handoff(tmp_path)
    cycle = dict(np.load(tmp_path / "cycle.npz"))
    np.savez(tmp_path / "cycle.npz", **cycle | {"speed/belt": 0 * cycle["speed/belt"]})
    done = isaac_lab("run.py", cwd=tmp_path)
    assert done.returncode == 1
    assert "MISSED GRASP: 'carton'" in done.stdout
    assert "PAST THE TOLERANCE" in done.stdout


OBSERVE = """
import types, torch, warp as wp
import cell_cfg as cell
from isaaclab.app import launch_simulation

wp.get_device("cpu").pinned_allocator = wp.get_device("cpu").default_allocator
config = cell.simulation_cfg()
with launch_simulation(config):
    from isaaclab.managers import ObservationManager
    from isaaclab.scene import InteractiveScene
    from isaaclab.sim import SimulationContext

    sim = SimulationContext(config)
    scene = InteractiveScene(cell.CellSceneCfg(num_envs=2))
    sim.reset()
    env = types.SimpleNamespace(scene=scene, sim=sim, num_envs=2, device="cpu")
    manager, mechanisms = ObservationManager({"signals": cell.SignalsCfg()}, env), cell.Mechanisms(scene)
    mechanisms.belt_speeds["belt"][1] = 0.2
    for _ in range(50):
        mechanisms.before_step()
        scene.write_data_to_sim()
        sim.step()
        scene.update(cell.DT)
        mechanisms.after_step()
    print("run", manager.compute()["signals"].tolist())
    mechanisms.reset(torch.tensor([0]))
    print("other", manager.compute()["signals"].tolist())
    mechanisms.reset(torch.tensor([False, True]))
    print("reset", manager.compute()["signals"].tolist())
"""


def test_an_observation_manager_reads_each_clone_apart(tmp_path):
    cells.short_belt().handoff(tmp_path)
    done = isaac_lab("-c", OBSERVE, cwd=tmp_path)
    assert "run [[0.0], [1.0]]\nother [[0.0], [1.0]]\nreset [[0.0], [0.0]]" in done.stdout, done.stdout + done.stderr


def test_physics_that_was_authored_for_physx_is_handed_off(tmp_path):
    thrown = "vector3f physics:velocity = (0, 0.3, 0)\n bool physxRigidBody:disableGravity = 1"
    scene = opened(
        tmp_path,
        belt("belt", (0, 0, 0.5), cube(size=(4, 0.5, 0.1)), (0.4, 0, 0)),
        body("b", (0, 0, 0.6)),
        body("thrown", (0, 1, 1), api=["PhysxRigidBodyAPI"], more=thrown),
        cube("eye", (0.1, 1, 0.3), (0.6, 0, 0.6), api=["PhysxTriggerAPI"]),
    )
    scene.sequence("p").step("run", [], bt.seq.signal("eye")).step("halt", [bt.seq.stop("belt")], bt.seq.elapsed(0.5))
    run = replay(scene, tmp_path, bt.Physics(world=True))
    assert_edges_agree(run, "eye", "eye")
    assert_ends_as_baked(run, "b", "b")
    assert run.trace["pose/thrown"][-1, 0, :3] == pytest.approx((0, 1 + 0.3 * run.bake.duration, 1), abs=0.01)


def test_a_joint_with_equal_limits(tmp_path):
    scene = gantry(tmp_path, (0, 0.3, 0.5))
    joint = next(prim for prim in scene.stage.Traverse() if prim.GetName() == "y")
    for limit in ("lower", "upper"):
        joint.GetAttribute(f"physics:{limit}Limit").Set(0.3)
    scene.sequence("p").step("go", [bt.seq.ramp({"x": 0.2}, 0.5)])
    assert replay(scene, tmp_path).trace["joints/bot"][-1, 0] == pytest.approx((0.2, 0.3, 0.5), abs=0.002)
