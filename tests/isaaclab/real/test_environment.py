"""One task, as Isaac Lab's environment and as Gymnasium's."""

import json
import re

import handoff_cells as cells
import numpy as np
import pytest
from builders import cube
from isaac_lab import isaac_lab

import botrail_usd as bt
from botrail_usd import seq

PLAY = """
import json, sys, torch, warp as wp
from env_cfg import CellEnvCfg
from isaaclab.app import launch_simulation

wp.get_device("cpu").pinned_allocator = wp.get_device("cpu").default_allocator
config = CellEnvCfg(seed=0)
config.scene.num_envs = 2
with launch_simulation(config):
    from cell_runtime import learning
    from isaaclab.envs import ManagerBasedRLEnv

    env = ManagerBasedRLEnv(config)
    env.reset()
    steps = []
    for action in json.loads(sys.argv[1]):
        observations, reward, terminated, _, _ = env.step(torch.tensor([action, [0.0] * len(action)]))
        steps.append([observations["policy"][0].tolist(), reward[0].item(), terminated.tolist()])
    env.event_manager.get_term_cfg("shift_joints").params["most"] = 0.1
    env.reset()
    env.step(torch.zeros(2, len(action)))
    tool = learning.tool_position(env)
    probe = learning.cell(env).loop.plant.bodies.pose(("probe", None))[:, :3] - tool
    print("RESULT", json.dumps({"steps": steps, "tool": tool.tolist(), "probe": probe.tolist()}), flush=True)
"""


def test_the_same_actions_give_the_same_episode(tmp_path):
    """The hand goes over the crate, waits for it, takes it and lifts it."""
    scene, _ = cells.reach(tmp_path)
    cube(scene, "probe", (0.3, 0.3, 0.6), side=0.04, dynamic=True, mass=0.1)
    scene.attach("probe")
    scene.add_zone_sensor("lifted", (0, 0, 0.43), (0.5, 0.5, 0.1), watch=["crate"])
    task = bt.Task("bot", seq.signal("lifted"), parts="crate")
    actions = [[-0.9, -0.75, -0.7, -1]] * 10 + [[0, 0, 0, -1]] * 25 + [[0, 0, 0, 1]] * 2 + [[0, 0, 0.5, 1]] * 12
    actions[10] = [0, 0, -0.25, -1]
    expected = []
    with bt.gym.CellEnv(scene, task, physics=bt.Physics(world=True)) as env:
        env.reset(seed=0)
        for action in actions:
            expected.append(env.step(action)[:3])
            if expected[-1][2]:
                break
        velocities = env.observation_terms["joint_velocities"]
    assert expected[-1][2] and expected[-1][0][-1] == 1

    scene.handoff(tmp_path / "out", task=task)
    done = isaac_lab("-c", PLAY, json.dumps(actions[: len(expected)]), cwd=tmp_path / "out")
    assert done.returncode == 0, done.stdout + done.stderr
    run = json.loads(re.search(r"^RESULT (.*)", done.stdout, re.MULTILINE)[1])
    observations, rewards, endings = zip(*run["steps"], strict=True)
    assert list(endings) == [[ended, False] for _, _, ended in expected]
    assert rewards == pytest.approx([reward for _, reward, _ in expected], abs=0.001)
    # Isaac Lab's last observation is that of the next episode.
    errors = np.abs(np.array(observations[:-1]) - [each for each, _, _ in expected[:-1]])
    assert np.delete(errors, velocities, axis=1).max() < 0.005
    assert np.median(errors[:, velocities]) < 0.01
    assert run["tool"][0] != pytest.approx(run["tool"][1], abs=0.01)
    assert np.array(run["probe"]) == pytest.approx(np.array([(0, 0, 0.1)] * 2), abs=0.001)
