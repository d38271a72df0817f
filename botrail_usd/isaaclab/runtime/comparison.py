"""Runs the programs in a closed loop, and compares the times of their steps with the bake's."""

from typing import Any

from botrail_usd.isaaclab.runtime.closed_loop import ClosedLoop
from botrail_usd.isaaclab.runtime.programs import EndedStep

# A step's name, and the ticks in which it began and ended.
Steps = list[tuple[str, int, int]]
# Two engines may see the same edge this many ticks apart.
_SLACK_TICKS = 2


class StepLog:
    """The steps that have ended, for each clone and program. It is for reports, and loops over the clones."""

    def __init__(self, loop: ClosedLoop) -> None:
        self.steps: list[dict[str, Steps]] = [{name: [] for name in loop.programs} for _ in loop.failed]
        for program in loop.programs.values():
            program.on_step_end = self._note

    def _note(self, ended: EndedStep) -> None:
        for clone in ended.clones.nonzero()[:, 0].tolist():
            self.steps[clone][ended.program].append((ended.step, int(ended.start[clone]), int(ended.end[clone])))


def run_programs(scene: Any, loop: ClosedLoop, ticks: int) -> None:
    """For that many ticks, or until the programs of every clone have ended or failed."""
    for _ in range(ticks):
        if (loop.finished | loop.failed).all():
            return
        loop.before_step()
        scene.write_data_to_sim()
        scene.sim.step()
        scene.update(loop.table["dt"])
        loop.after_step()


def difference(baked: Steps, run: Steps, tolerance: float, dt: float) -> tuple[float, str | None]:
    """The most seconds by which a step's end differs, and what is past the tolerance, if anything is."""
    most = 0
    for index, (name, _, end) in enumerate(baked):
        if index == len(run):
            return most * dt, f"step {name!r} has not ended, which it did at {end * dt:.2f} s in the bake"
        own_name, _, own_end = run[index]
        if own_name != name:
            return most * dt, f"it took step {own_name!r} where the bake took {name!r}, by {end * dt:.2f} s"
        most = max(most, abs(own_end - end))
        if abs(own_end - end) > max(tolerance * end, _SLACK_TICKS):
            return most * dt, f"step {name!r} ended at {own_end * dt:.2f} s, and at {end * dt:.2f} s in the bake"
    return most * dt, None


def run_and_compare(scene: Any, tolerance: float) -> bool:
    """Prints a report, and returns whether every clone agrees with the bake."""
    loop = ClosedLoop(scene)
    dt = loop.table["dt"]
    baked = loop.table["baked_steps"]
    log = StepLog(loop)
    loop.next_seeds[:] = 0
    loop.reset()
    last = max((end for steps in baked.values() for _, _, end in steps), default=0)
    run_programs(scene, loop, round(last * (1 + tolerance)) + _SLACK_TICKS)
    print(
        f"Ran the programs in {scene.num_envs} clones, for the {last * dt:.2f} s of the bake. The worst clone of each:"
    )
    agrees = not loop.failed.any()
    for program, steps in baked.items():
        found = [difference(steps, clone[program], tolerance, dt) for clone in log.steps]
        troubles = [f"in clone {clone}, {trouble}" for clone, (_, trouble) in enumerate(found) if trouble]
        agrees = agrees and not troubles
        within = f"{len(steps)} steps end within {max(seconds for seconds, _ in found):.2f} s of the bake"
        print(f"  program {program!r}: " + (f"PAST THE TOLERANCE {troubles[0]}" if troubles else within))
    for error, clones in loop.errors().items():
        print(f"  ERROR in clones {clones}: {error}")
    print("The closed loop agrees with the bake." if agrees else "The closed loop parts from the bake.", flush=True)
    return bool(agrees)
