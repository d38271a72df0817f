"""Handing the cell to Isaac Lab."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

from botrail_usd.api.scene.running import PhysicsChoice, Running, programs_named, required_physics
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
        """Bakes the programs, and writes a folder from which Isaac Lab can load the cell and replay the cycle.

        The files are `cell.usdc`, `cell_cfg.py`, `cycle.npz` and `run.py`. Either all are written or none is, and they
        do not need this package.

        Args:
            out_dir: The folder, which is made if it is new. Other files in it are kept.
            programs: The names of the programs that make up the cycle; by default, all.
            physics: A `Physics` with the engine's options, or True to simulate only what is declared dynamic. By
                default the whole cell is simulated, with a second to settle. Robots are powered unless the options say
                otherwise.
            dt: The scan period in seconds, which is also Isaac Lab's time step.
            max_duration: How long the programs may take, in simulated seconds. Past that, `SequenceTimeout` is raised.
                Programs that loop for ever are run for this long.
        """
        folder = as_path(out_dir)
        refuse_input(folder / "cell.usdc", self._inputs())
        chosen = programs_named(self._document, self.sequence_names if programs is None else programs)
        options = Physics(world=True, settle=1.0) if physics is None else required_physics(physics)
        physical = self._physical_fold(options)
        exported = export_stage(StageCopy(self._document.stage), physical)
        powered = replace(options, powered={robot.name: robot.powered for robot in exported.world.articulations})
        with closing(Rollout(physical.fold, chosen, dt, max_duration, powered)) as rollout:
            tape = Tape(rollout)
            rollout.run_to_cap()
        write_folder(folder, physical, exported, tape, self._inputs())
