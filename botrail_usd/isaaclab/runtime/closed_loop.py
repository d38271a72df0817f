"""The cell's programs, run against the scene in every clone."""

import json
from typing import Any

import numpy as np
import torch
from cell_cfg import FOLDER
from torch import Tensor

from botrail_usd.isaaclab.runtime.halts import StationFailures
from botrail_usd.isaaclab.runtime.plant import ClonedPlant
from botrail_usd.isaaclab.runtime.programs import ClonedProgram
from botrail_usd.isaaclab.runtime.shared import NO_ERROR


class ClosedLoop:
    """Make it after `sim.reset()`, and call `before_step` and `after_step` around every physics step.

    `clones` is a boolean mask, or a list or a tensor of ids. By default it is all.

    Attributes:
        programs: The programs by name. Each has `finished` and `step_names()`.
        next_seeds: The seed that each clone's random draws get at its next restart. At first it is the clone's id, and
            each restart adds the number of clones.
    """

    def __init__(self, scene: Any) -> None:
        self.table = json.loads((FOLDER / "programs.json").read_text(encoding="utf-8"))
        if "refused" in self.table:
            raise ValueError(f"this cell cannot run in a closed loop: {self.table['refused']}")
        with np.load(FOLDER / "motions.npz") as samples:
            self.plant = ClonedPlant(scene, self.table, samples)
        self.mechanisms = self.plant.bodies.mechanisms
        self.programs = {each["name"]: ClonedProgram(self.plant, each) for each in self.table["programs"]}
        self.next_seeds = torch.arange(scene.num_envs, device=scene.device)
        self._shared = self.plant.shared
        self._failures = {
            self.programs[each["name"]]: StationFailures(self._shared, self.plant.brakes, each["failures"])
            for each in self.table["programs"]
            if each["failures"]
        }
        self._has_stepped = False
        self.restart()

    @property
    def finished(self) -> Tensor:
        """Whether all programs have ended, in each clone."""
        finished = self._shared.everyone
        for program in self.programs.values():
            finished = finished & program.finished
        return finished

    @property
    def failed(self) -> Tensor:
        """Whether an error has stopped the programs, in each clone. Only a reset starts them again."""
        return self._shared.errors != NO_ERROR

    def errors(self) -> dict[str, list[int]]:
        """Each error that stands, with the ids of the clones that it has stopped."""
        errors = self._shared.errors
        found = errors[self.failed].unique().tolist()
        return {self._shared.messages[error]: (errors == error).nonzero()[:, 0].tolist() for error in found}

    def signal(self, name: str) -> Tensor:
        """A lane, by the cell's own name for it."""
        return self._shared.lanes[name].value

    def variable(self, name: str) -> Tensor:
        return self._shared.variables[name]

    def reset(self, clones: Any = None) -> None:
        """Puts the bodies back, and restarts the programs."""
        self.after_step()
        self.mechanisms.reset(clones)
        self.restart(clones)

    def restart(self, clones: Any = None) -> None:
        """Starts the programs anew, with the parts where they are now. Call it after `mechanisms.reset`."""
        shared = self._shared
        chosen = self.mechanisms.mask_of(clones)
        shared.tick = shared.tick * ~chosen
        shared.errors[chosen] = NO_ERROR
        shared.seeds = torch.where(chosen, self.next_seeds, shared.seeds)
        self.next_seeds += chosen * shared.count
        self.plant.restart(chosen)
        for program in self.programs.values():
            program.restart(chosen)
        for failures in self._failures.values():
            failures.restart(chosen)
        self._scan(chosen)

    def before_step(self) -> None:
        self.after_step()
        self._shared.tick = self._shared.tick + 1
        for program in self.programs.values():
            program.advance()
        self.plant.before_step()
        self._has_stepped = True

    def after_step(self) -> None:
        """Call it after `scene.update`. A second call does nothing."""
        if self._has_stepped:
            self._has_stepped = False
            self.plant.after_step()
            self._scan(self._shared.everyone)

    def _scan(self, clones: Tensor) -> None:
        for program, failures in self._failures.items():
            failures.update(clones & ~program.finished)
        for program in self.programs.values():
            program.scan(clones)
        self._shared.doing = ""
