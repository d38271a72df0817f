"""Handing the cell to Isaac Lab."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial

from botrail_usd.api.scene.running import PhysicsChoice, Running, programs_named, required_physics
from botrail_usd.cell import values
from botrail_usd.cell.task import Task
from botrail_usd.drafts import refuse_input
from botrail_usd.files import PathLike, as_path
from botrail_usd.folding.options import Physics
from botrail_usd.isaaclab.folder import LoopRequest, write_folder
from botrail_usd.isaaclab.planned import PlanCollector, with_other_branches
from botrail_usd.isaaclab.tape import Tape
from botrail_usd.sequencer.rollout import Rollout
from botrail_usd.sequencer.tasks import SUCCESS, task_in
from botrail_usd.usd.simulation.export import export_stage
from botrail_usd.usd.stage.stage_copy import StageCopy


class Handoff(Running):
    def handoff(
        self,
        out_dir: PathLike,
        programs: Iterable[str] | None = None,
        *,
        physics: PhysicsChoice = None,
        dt: float = 0.01,
        max_duration: float = 120.0,
        closed_loop: bool = False,
        task: Task | None = None,
    ) -> None:
        """Bakes the programs, and writes a folder with which Isaac Lab replays the cycle or runs the programs.

        Either all files are written or none is, and they do not need this package.

        Args:
            out_dir: The folder, which is made if it is new. Other files in it are kept.
            programs: The names of the programs that make up the cycle; by default, all.
            physics: A `Physics` with the engine's options, or True to simulate only what is declared dynamic. By
                default the whole cell is simulated, with a second to settle. Robots are powered unless the options say
                otherwise.
            dt: The scan period in seconds, which is also Isaac Lab's time step.
            max_duration: How long the programs may take, in simulated seconds. Past that, `SequenceTimeout` is raised.
                Programs that loop for ever are run for this long.
            closed_loop: Whether it is an error if the programs cannot run in Isaac Lab's clones. By default that logs a
                warning, and the folder can only replay.
            task: A `Task` that leaves one robot to an agent. The folder then also gets `env_cfg.py` and `train.py`.
                The bake may end with its programs waiting, since they may wait for the agent.
        """
        folder = as_path(out_dir)
        refuse_input(folder / "cell.usdc", self._inputs())
        chosen = programs_named(self._document, self.sequence_names if programs is None else programs)
        options = Physics(world=True, settle=1.0) if physics is None else required_physics(physics)
        physical = self._physical_fold(options)
        learned = None if task is None else task_in(physical.fold, task)
        if learned:
            listed = {program.name for program in chosen} | {SUCCESS}
            chosen += [program for program in learned.programs if program.name not in listed]
        is_required = values.flag("closed_loop", closed_loop) or learned is not None
        exported = export_stage(StageCopy(self._document.stage), physical)
        powered = replace(options, powered={robot.name: robot.powered for robot in exported.world.articulations})
        collector = PlanCollector()
        with closing(Rollout(physical.fold, chosen, dt, max_duration, powered, on_plan=collector)) as rollout:
            tape = Tape(rollout)
            if learned:
                rollout.run_to_standstill()
            else:
                rollout.run_to_cap()
        in_clones = learned.programs if learned else chosen
        plans = partial(with_other_branches, collector.runs, physical.fold, chosen, in_clones, dt, max_duration)
        loop = LoopRequest(in_clones, plans, learned, is_required)
        write_folder(folder, physical, exported, tape, self._inputs(), loop)
