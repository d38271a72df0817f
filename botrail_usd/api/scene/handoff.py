"""Handing the cell to Isaac Lab."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

from botrail_usd.api.scene.running import PhysicsChoice, Running, required_physics
from botrail_usd.drafts import refuse_input
from botrail_usd.files import PathLike, as_path
from botrail_usd.folding.options import Physics
from botrail_usd.isaaclab.folder import write_folder
from botrail_usd.isaaclab.tape import Tape
from botrail_usd.sequencer.rollout import Rollout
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
    ) -> None:
        """Bakes the programs, and writes `cell.usdc`, `cell_cfg.py`, `cycle.npz` and `run.py` for Isaac Lab.

        The files are written all or none, and do not need this package.

        Args:
            out_dir: The folder, which is made if it is new. Other files in it are kept.
            programs: Those of the cycle; by default, all.
            physics: By default the world scope, with a second to settle. Robots are powered unless it says otherwise.
            dt: The scan period, which is also Isaac Lab's step.
            max_duration: The programs' cap.
        """
        folder = as_path(out_dir)
        refuse_input(folder / "cell.usdc", self._inputs())
        chosen = self._programs(self.sequence_names if programs is None else programs)
        options = Physics(world=True, settle=1.0) if physics is None else required_physics(physics)
        physical = self._physical_fold(options)
        exported = export_stage(StageCopy(self._document.stage), physical)
        powered = replace(options, powered={robot.name: robot.powered for robot in exported.world.articulations})
        with closing(Rollout(physical.fold, chosen, dt, max_duration, powered)) as rollout:
            tape = Tape(rollout)
            rollout.run()
        write_folder(folder, physical, exported, tape, self._inputs())
