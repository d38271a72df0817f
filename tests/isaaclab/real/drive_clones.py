"""Runs in Isaac Lab, in a handed-off folder. It takes its wishes as JSON, and prints each clone's steps as JSON."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path.cwd()))

import cell_cfg as cell
import torch
import warp as wp
from isaaclab.app import launch_simulation

wishes = json.loads(sys.argv[1])
wp.get_device("cpu").pinned_allocator = wp.get_device("cpu").default_allocator
config = cell.simulation_cfg()
with launch_simulation(config):
    from cell_runtime.closed_loop import ClosedLoop
    from cell_runtime.comparison import StepLog, run_programs
    from isaaclab.scene import InteractiveScene
    from isaaclab.sim import SimulationContext

    simulation = SimulationContext(config)
    scene = InteractiveScene(cell.CellSceneCfg(num_envs=len(wishes["seeds"])))
    simulation.reset()
    loop = ClosedLoop(scene)
    log = StepLog(loop)
    loop.mechanisms.reset()
    for part, shifts in wishes.get("shifts", {}).items():
        loop.mechanisms.shift(part, shifts)
    loop.next_seeds[:] = torch.tensor(wishes["seeds"])
    loop.restart()
    if wishes.get("reset_last_after"):
        run_programs(scene, loop, wishes["reset_last_after"])
        log.steps[-1] = {name: [] for name in loop.programs}
        loop.next_seeds[:] = torch.tensor(wishes["seeds"])
        loop.reset(torch.tensor([scene.num_envs - 1]))
    run_programs(scene, loop, wishes["ticks"])
    places = {key: loop.plant.bodies.pose((key, None))[:, :3].tolist() for key in cell.PARTS}
    print("RESULT", json.dumps({"steps": log.steps, "errors": loop.errors(), "places": places}), flush=True)
