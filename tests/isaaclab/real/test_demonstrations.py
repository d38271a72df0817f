"""Isaac Lab's own reader loads the demonstrations that we write."""

import json
import os
import subprocess

import h5py
import pytest
from learning_cells import pick_and_place

import botrail_usd as bt

LOAD = """
import json, sys
from isaaclab.utils.datasets import HDF5DatasetFileHandler

handler = HDF5DatasetFileHandler()
handler.open(sys.argv[1])
episodes = {name: handler.load_episode(name, "cpu") for name in handler.get_episode_names()}
last = episodes["demo_1"]
print(json.dumps({
    "version": handler.get_format_version(),
    "episodes": {name: [int(each.seed), bool(each.success)] for name, each in episodes.items()},
    "actions": [action.tolist() for action in iter(last.get_next_action, None)],
    "obs": {name: term.tolist() for name, term in last.data["obs"].items()},
}))
"""


def test_isaac_lab_loads_the_file(tmp_path):
    if not os.environ.get("ISAACLAB_PYTHON"):
        pytest.skip("needs Isaac Lab: make test-isaaclab")
    path = tmp_path / "demos.hdf5"
    task = bt.Task(success=bt.seq.signal("placed"), position_noise=0.01)
    bt.gym.record_demonstrations(pick_and_place(tmp_path), task, path, 2, seed=3)
    result = subprocess.run([os.environ["ISAACLAB_PYTHON"], "-I", "-c", LOAD, path], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    loaded = json.loads(result.stdout.splitlines()[-1])
    assert loaded["version"] == 1
    assert loaded["episodes"] == {"demo_0": [3, True], "demo_1": [4, True]}
    assert set(loaded["obs"]) == {"joint_positions", "joint_velocities", "tool_position", "parts", "lanes", "holding"}
    with h5py.File(path) as file:
        assert loaded["actions"] == file["data/demo_1/actions"][:].tolist()
        assert loaded["obs"] == {name: term[:].tolist() for name, term in file["data/demo_1/obs"].items()}
