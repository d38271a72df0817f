"""Runs a script with the Python of Isaac Lab, which `ISAACLAB_PYTHON` names."""

import os
import subprocess


def isaac_lab(*arguments, cwd):
    command = [os.environ["ISAACLAB_PYTHON"], *map(str, arguments)]
    # The tensors are tiny, so more threads only wait for each other.
    return subprocess.run(command, cwd=cwd, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True, text=True)
