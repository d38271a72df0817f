"""A gripper with closed loops and springs, replayed by the Isaac Lab of `ISAACLAB_PYTHON`."""

import os
import subprocess

import numpy as np
from linkages import adaptive_gripper, opened

import botrail_usd as bt


def test_an_adaptive_gripper_pinches_a_part_as_in_the_bake(tmp_path):
    scene = opened(tmp_path, *adaptive_gripper(top=0.135))
    scene.add_box("part", (0.05, 0.03, 0.04), (0, 0, 0.02))
    scene.set_physics("part", dynamic=True, mass=0.2)
    scene.set_gripper_drive(["motor"])
    program = scene.sequence("p").step("close", [bt.seq.ramp({"motor": 0.6}, 1.0)])
    program.step("hold", [], bt.seq.elapsed(0.5))
    scene.handoff(tmp_path / "out", physics=bt.Physics("physx", world=True, substeps=1), dt=0.0025)
    command = [os.environ["ISAACLAB_PYTHON"], tmp_path / "out" / "run.py", "--num-envs", "2", "--trace", "trace.npz"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    baked = np.load(tmp_path / "out" / "cycle.npz")["joints/r"]
    # Only closed loops let the part stall the motor.
    assert baked[-1, 0] < 0.5
    assert np.abs(np.load(tmp_path / "trace.npz")["joints/r"] - baked[:, None]).max() < 0.01
