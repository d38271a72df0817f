"""`botrail-usd handoff`."""

import json
import shlex
from pathlib import Path

from botrail_usd.cell.program_text import expect_condition, from_text
from botrail_usd.cell.task import Task
from botrail_usd.cli.scenes import open_scene
from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.sequencer.tasks import SUCCESS


def task_of(policy: str | None, success: str | None, programs: list[str] | None) -> Task | None:
    if policy is None:
        if success is not None:
            raise BotrailError("--success is for a learning task; name the agent's robot with --policy")
        return None
    condition = None if success is None else from_text(success, expect_condition, "--success")
    return Task(policy, condition, programs=programs or None)


def run_handoff(
    stage: Path,
    urls: list[str] | None,
    out: Path,
    programs: list[str] | None,
    physics: Physics,
    max_duration: float,
    closed_loop: bool,
    task: Task | None,
) -> None:
    scene = open_scene(stage, urls)
    scene.handoff(out, programs or None, physics=physics, max_duration=max_duration, closed_loop=closed_loop, task=task)
    table = json.loads((out / "programs.json").read_text(encoding="utf-8"))
    run = f"    python {shlex.quote(str(out / 'run.py'))} --num-envs 2"
    print(f"Wrote cell.usdc, cell_cfg.py, cycle.npz and run.py to {out}. With Isaac Lab's Python, run:")
    print(run)
    if task:
        running = ", ".join(program["name"] for program in table["programs"] if program["name"] != SUCCESS)
        print(f"{task.robot!r} is left to an agent. The programs that run beside it: {running or 'none'}.")
        if task.success is None:
            print("No --success is given, so an episode only runs out of time.")
        print("Edit the rewards and the randomisation in env_cfg.py, and train with:")
        print(f"    python {shlex.quote(str(out / 'train.py'))}")
    elif "refused" not in table:
        print("To run the programs in every clone, in place of the replay:")
        print(f"{run} --closed-loop")
