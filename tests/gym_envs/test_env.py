"""The task's contract, on a gantry whose joint values are its tool point."""

import gc
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from builders import cube, write
from gantries import fence, gantry, over_a_blank
from gymnasium.utils.env_checker import check_env
from learning_cells import pick_and_place

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.api.live import parts_of

STILL = [0, 0, 0, -1]
NOISY = {"position_noise": 0.05, "joint_noise": 0.02, "mass_scale": (0.5, 2.0)}


def hold(env, action, steps):
    for _ in range(steps):
        result = env.step(action)
    return result


def term(env, observation, name):
    return observation[env.observation_terms[name]]


@pytest.mark.filterwarnings("ignore:.*(infinity|not having a spec)")
def test_it_passes_check_env(any_physics):
    task = bt.Task(success=seq.signal("carrying"), friction=any_physics and (0.4, 0.8), **NOISY)
    scene = bt.Scene.open(Path(__file__).parents[2] / "stages" / "pick_cell.usda")
    scene.add_camera("small", (2, 2, 2), look_at=(0, 0, 0.5), resolution=(32, 24))
    with bt.gym.CellEnv(scene, task, physics=any_physics, render_mode="rgb_array", camera="small") as env:
        check_env(env)
        assert env.render().shape == (24, 32, 3)
        assert (env.part_names, env.lane_names) == (["carton"], ["eye", "carrying"])


def test_a_step_by_hand(tmp_path):
    with bt.gym.CellEnv(pick_and_place(tmp_path), bt.Task(control_ticks=5, speed_fraction=0.25)) as env:
        observation, info = env.reset(seed=0)
        assert observation == pytest.approx([0, 0, 0.34, 0, 0, 0, 0, 0, 0.34, 0, 0, -0.22, 0, 0])
        assert info == {"is_success": False, "error": None, "incidents": []}
        observation, reward, terminated, truncated, _ = env.step([7, -0.5, 0, -1])
        x, y = 0.025, -0.0125
        assert observation == pytest.approx([x, y, 0.34, 0.5, -0.25, 0, x, y, 0.34, -x, -y, -0.22, 0, 0])
        assert observation.dtype == np.float32
        assert reward == pytest.approx(0.05 * (-np.linalg.norm([x, y, 0.22]) - 0.01 * 2.25))
        assert (terminated, truncated) == (False, False)


def test_a_joint_stops_at_its_limit_and_time_runs_out(tmp_path):
    scene = gantry(tmp_path, (2.9, 0, 0.5))
    write(scene, ([], seq.expr("0")))
    with bt.gym.CellEnv(scene, bt.Task(seconds=0.4)) as env:
        env.reset()
        assert hold(env, [1, 0, 0, 0], 9)[2:4] == (False, False)
        observation, reward, terminated, truncated, info = env.step([1, 0, 0, 0])
        assert (observation[0], terminated, truncated) == (3, False, True)
        assert reward == pytest.approx(-0.0004)
        assert {incident.kind for incident in info["incidents"]} == {"over_limit"}
        with pytest.raises(bt.BotrailError, match="call reset"):
            env.step(STILL)


@pytest.mark.parametrize("cup", [False, True])
def test_an_agent_picks_and_places(tmp_path, any_physics, cup):
    task = bt.Task(success=seq.signal("placed"))
    with bt.gym.CellEnv(pick_and_place(tmp_path, cup), task, physics=any_physics) as env:
        for _ in range(2):
            env.reset()
            assert hold(env, [0, 0, -0.425, 1], 10)[0][-1] == 0
            hold(env, [0, 0, -0.125, -1], 5)
            assert hold(env, [0, 0, 0, 1], 2)[0][-1] == 1
            observation = hold(env, [0, 0, 0.1, 1], 2)[0]
            assert term(env, observation, "parts") == pytest.approx([0, 0, -0.025], abs=0.002)
            assert hold(env, [0.5, 0, 0, 1], 11)[2] is False
            observation, reward, terminated, _, info = env.step([0.5, 0, 0, 1])
            assert (terminated, info["is_success"], info["incidents"]) == (True, True, [])
            assert reward == pytest.approx(10, abs=0.01)


def test_the_grasp_takes_the_nearest_part_and_lets_go(tmp_path):
    scene = gantry(tmp_path)
    cube(scene, "far", (0.055, 0, 0.52), 0.04)
    cube(scene, "near", (-0.05, 0, 0.52), 0.04)
    cube(scene, "other", (0, 0.045, 0.52), 0.04)
    with bt.gym.CellEnv(scene, bt.Task(parts=["far", "near"])) as env:
        env.reset()
        hold(env, [0, 0, 0, 1], 2)
        env.step([0, 0, 1, 1])
        assert env.step([0, 0, 1, 0])[0][-1] == 0
        heights = [env.live.object_pose(name)[0][2] for name in ("far", "near", "other")]
        assert heights == pytest.approx([0.52, 0.56, 0.52])


def test_a_gripper_drive_has_no_grasp_action(tmp_path):
    scene = over_a_blank(tmp_path, fingers=True)
    scene.set_gripper_drive()
    with bt.gym.CellEnv(scene, bt.Task()) as env:
        assert env.action_space.shape == (4,)
        env.reset()
        assert env.step([0, 0, 0, -1])[0][3] == pytest.approx(0.03)


def test_a_part_out_of_play_is_zeros(tmp_path):
    scene = gantry(tmp_path)
    cube(scene, "part", (1, 1, 1))
    scene.add_source("feeder", ["part"], park=(1, 1, 1), position=(1, 0, 0.5))
    write(scene, 0.06, ([seq.start("feeder")], None))
    with bt.gym.CellEnv(scene, bt.Task(position_noise=0.1)) as env:
        env.reset()
        observation, reward, *_ = env.step([0, 0, 0, 0])
        assert (term(env, observation, "parts").tolist(), reward) == ([0, 0, 0], 0)
        assert term(env, env.step(STILL)[0], "parts").tolist() == [1, 0, 0]


def test_an_error_of_the_cell_ends_the_episode(tmp_path, any_physics):
    scene = gantry(tmp_path)
    fence(scene, "door", (0.02, 0.2, 0.2), (0.2, 0, 0.5))
    scene.add_linear_axis("slide", ["door"], (-1, 0, 0), 1.0, (0, 1))
    write(scene, ([seq.move_to("slide", 1.0)], seq.device_done("slide")))
    with bt.gym.CellEnv(scene, bt.Task(), physics=any_physics) as env:
        for _ in range(2):
            assert env.reset()[1]["error"] is None
            _, _, terminated, truncated, info = hold(env, STILL, 5)
            assert (terminated, truncated, info["is_success"]) == (True, False, False)
            assert info["error"].startswith("DeviceCollision: ")


def test_each_episode_has_its_own_draws_from_the_first_scan_on(tmp_path):
    scene = gantry(tmp_path)
    scene.define_variable("drawn")
    write(scene, ([seq.assign("drawn", seq.expr("uniform(0, 1)"))], None))

    def draws(seed):
        return [env.reset(seed=each) and env.live.variable("drawn") for each in (seed, None, None)]

    with bt.gym.CellEnv(scene, bt.Task()) as env:
        assert draws(1) == draws(1)
        assert len({*draws(1), *draws(2)}) == 6


def test_a_random_start_is_no_edge(tmp_path):
    scene = over_a_blank(tmp_path)
    scene.add_zone_sensor("beside", (0.08, 0, 0.12), (0.1, 0.3, 0.1), watch=["blank"])
    with bt.gym.CellEnv(scene, bt.Task(success=seq.rising("beside"), position_noise=0.05)) as env:
        starts = [(env.reset(seed=seed)[0][-2], env.step(STILL)[2]) for seed in range(10)]
    assert set(starts) == {(0, False), (1, False)}


def test_resets_are_random_within_their_ranges_and_in_place(tmp_path, world):
    scene = over_a_blank(tmp_path)
    scene.set_joint_positions({"x": 3})
    with bt.gym.CellEnv(scene, bt.Task(friction=(0.2, 0.3), **NOISY), physics=world()) as env:
        env.reset(seed=0)
        plant = parts_of(env.live).rollout.plant
        engine = plant.physics.engine
        rows = []
        for _ in range(40):
            joints = env.reset()[0][:3]
            body = next(body for body in plant.physics.engine_world.bodies if body.name == "blank")
            place = env.live.object_pose("blank")[0]
            rows.append([*place, *joints, body.inertial.mass, body.colliders[0].material.friction])
            assert env.step(STILL)[0][:3] == pytest.approx(joints, abs=1e-3)
            assert env.live.object_pose("blank")[0] == pytest.approx(place, abs=1e-3)
        assert parts_of(env.live).rollout.plant.physics.engine is engine
    low = np.array([-0.05, -0.05, 0.12, 2.98, -0.02, 0.32, 0.1, 0.2])
    high = np.array([0.05, 0.05, 0.12, 3.0, 0.02, 0.36, 0.4, 0.3])
    assert (np.min(rows, axis=0) >= low - 1e-6).all()
    assert (np.max(rows, axis=0) <= high + 1e-6).all()
    assert (np.ptp(rows, axis=0) >= 0.7 * (high - low)).all()


@pytest.mark.slow
def test_memory_stays_flat(tmp_path, any_physics):
    def after(episodes):
        for _ in range(episodes):
            env.reset()
            hold(env, [0.1, 0, -1, 1], 6)
        # Python's cache of attribute lookups keeps up to 4,096 names alive.
        sys._clear_type_cache()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    with bt.gym.CellEnv(pick_and_place(tmp_path), bt.Task(**NOISY), physics=any_physics) as env:
        env.reset(seed=0)
        after(2)
        tracemalloc.start()
        try:
            # A leak grows in every stretch. A table of ctypes that is made anew shows in only one.
            marks = [after(5), after(20), after(20), after(20)]
            assert min(np.diff(marks)) < 10_000
        finally:
            tracemalloc.stop()


def test_a_reward_is_passed_or_overridden(tmp_path):
    class High(bt.gym.CellEnv):
        def reward(self, step):
            return step.observation["tool_position"][2]

    scene = gantry(tmp_path)
    for env in (High(scene, bt.Task()), bt.gym.CellEnv(scene, bt.Task(), reward=lambda step: step.live.t + 0.46)):
        env.reset()
        assert env.step(STILL)[1] == pytest.approx(0.5)


def test_a_vector_environment_is_its_environments(tmp_path, any_physics):
    scene = pick_and_place(tmp_path)
    task = bt.Task(seconds=0.08, **NOISY)
    actions = np.array([[1, 0, 0, -1], [0, 1, 0, -1]], dtype=np.float32)
    envs = bt.gym.CellVectorEnv(scene, task, 2, physics=any_physics)
    found = [envs.reset(seed=3)[0], *(envs.step(actions)[0] for _ in range(3))]
    assert found[0] in envs.observation_space
    with pytest.raises(bt.BotrailError, match="action 1 must be 4 finite numbers"):
        envs.step([STILL, [np.nan] * 4])
    assert [env.live.t for env in envs.envs] == [0, 0]
    envs.close()
    with bt.gym.CellEnv(scene, task, physics=any_physics) as env:
        alone = [env.reset(seed=4)[0], env.step(actions[1])[0], env.step(actions[1])[0], env.reset()[0]]
    assert (np.array(found)[:, 1] == alone).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "reach"}, "task must be a bt.Task"),
        ({"render_mode": "human"}, "render_mode must be"),
        ({"render_mode": "rgb_array"}, "needs a camera"),
        ({"reward": 1.0}, "reward must be a function"),
        ({"physics": bt.Physics(world=True, powered=False)}, "cuts the power of 'bot'"),
        ({"scenario": "jam"}, "no scenario named 'jam'"),
    ],
)
def test_bad_arguments_are_named(tmp_path, options, message):
    with pytest.raises(bt.BotrailError, match=message):
        bt.gym.CellEnv(gantry(tmp_path), **{"task": bt.Task()} | options)


def test_friction_without_an_engine_is_reported(tmp_path):
    with pytest.warns(bt.BotrailWarning, match="friction has no effect"):
        bt.gym.CellEnv(over_a_blank(tmp_path), bt.Task(friction=(0.1, 0.2)))


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['gymnasium'] = None; import botrail_usd as bt; bt.gym.CellEnv"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "BotrailError: bt.gym.CellEnv needs gymnasium" in said
    assert 'pip install ".[gym]"' in said


def test_parts_that_the_engine_does_not_move_or_that_wait_in_a_magazine(tmp_path, declared):
    scene = gantry(tmp_path)
    cube(scene, "still", (0, 1, 0.5))
    cube(scene, "pooled", (1, 1, 1), dynamic=True, mass=1.0)
    scene.add_suction_gripper("cup", watch=["pooled"])
    scene.add_source("feeder", ["pooled"], park=(1, 1, 1), position=(1, 0, 0.5))
    write(scene, 0.02, ([seq.start("feeder")], None))
    task = bt.Task(parts=["still", "pooled"], position_noise=0.1, mass_scale=(2, 2), friction=(0.2, 0.3))
    with bt.gym.CellEnv(scene, task, physics=declared(gravity=(0, 0, 0))) as env:
        plant = parts_of(env.live).rollout.plant
        for _ in range(2):
            assert 0 < abs(term(env, env.reset()[0], "parts")[0]) < 0.1
            env.step(STILL)
            env.live.apply_force("pooled", (2, 0, 0))
            env.live.tick()
            assert env.live.body_velocities()[env.live.body_names.index("pooled"), 0] == pytest.approx(0.01, rel=0.01)
        assert parts_of(env.live).rollout.plant is plant


def test_a_part_of_several_pieces_is_shifted_and_grasped_whole(tmp_path, any_physics):
    scene = gantry(tmp_path, (0, 0, 0.11))
    cube(scene, "crate/left", (-0.05, 0, 0.05))
    cube(scene, "crate/right", (0.05, 0, 0.05))
    scene.set_part("crate", category="workpiece")
    scene.set_physics("crate", dynamic=True, mass=1.0)
    with bt.gym.CellEnv(scene, bt.Task(position_noise=0.02, mass_scale=(0.5, 2)), physics=any_physics) as env:
        env.reset(seed=0)
        info = hold(env, [0, 0, 0.25, 1], 10)[-1]
        left, right = (np.array(env.live.object_pose(f"crate/{side}")[0]) for side in ("left", "right"))
        assert (env.part_names, info["incidents"]) == (["crate"], [])
        assert right - left == pytest.approx([0.1, 0, 0], abs=1e-3)
        assert left[2] == pytest.approx(0.15, abs=0.002)


def test_a_delayed_sensor_starts_with_what_it_senses_after_the_shift(tmp_path):
    scene = over_a_blank(tmp_path)
    scene.add_zone_sensor("there", (0, 0, 0.12), (0.01, 0.01, 0.01), watch=["blank"], off_delay=0.5)
    with bt.gym.CellEnv(scene, bt.Task(success=seq.signal("there"), position_noise=0.4)) as env:
        observation, _ = env.reset(seed=0)
        assert list(observation[env.observation_terms["lanes"]]) == [0]
        assert not env.step(STILL)[2]


def test_a_part_that_starts_in_the_hand_can_be_let_go(tmp_path):
    scene = over_a_blank(tmp_path)
    scene.set_joint_positions({"z": 0.143})
    scene.attach("blank")
    write(scene, ([seq.detach("blank"), seq.ramp({"z": 0.3}, 0.5)], None))
    with bt.gym.CellEnv(scene, bt.Task(position_noise=0.1)) as env:
        assert (env.part_names, env.reset(seed=0)[0][-1]) == (["blank"], 1)
        assert env.step([0, 0, 1, -1])[0][-1] == 0
        assert env.live.object_pose("blank")[0] == pytest.approx((0, 0, 0.12))


def test_an_attached_tool_reaches_for_a_part(tmp_path):
    scene = over_a_blank(tmp_path)
    scene.set_joint_positions({"z": 0.245})
    scene.add_box("nose", (0.02, 0.02, 0.1), (0, 0, 0.195))
    scene.attach("nose")
    with bt.gym.CellEnv(scene, bt.Task()) as env:
        assert (env.reset(seed=0)[0][-1], env.step([0, 0, 0, 1])[0][-1]) == (0, 1)


def test_a_vector_environment_names_what_is_wrong(tmp_path):
    envs = bt.gym.CellVectorEnv(over_a_blank(tmp_path), bt.Task(seconds=0.04), 2, autoreset_mode="Disabled")
    with pytest.raises(bt.BotrailError, match="takes no reset_mask"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(bt.BotrailError, match="one for each of the 2"):
        envs.reset(seed=[1])
    envs.reset(seed=np.int64(3))
    assert envs.step([STILL] * 2)[3].all()
    with pytest.raises(bt.BotrailError, match="reset that environment first"):
        envs.step([STILL] * 2)
