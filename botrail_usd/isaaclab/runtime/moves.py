"""Ramps, and the motions that were planned at the hand-off."""

from typing import Any

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.shared import SharedState

# A motion may start this far, in radians or metres, from where it was planned to. The difference fades on the way.
_MOST_OFF_TURN = 0.1
_MOST_OFF_SLIDE = 0.02
_SAME_START = 1e-5
# The robot's base and a goal's frame may be this many metres from where they were.
_MOST_OFF_PLACE = 0.005
# Plans whose starts are this alike, as a share of the most, are equally near.
_ALIKE = 0.1


class JointMove:
    """The move that one action starts. It has a clock of its own, in ticks, which a halt or an override slows.

    Attributes:
        running: Whether it is under way.
        awaited: Whether the program's present step has started it.
        joints: (clones, dof): the joints that it drives.
        pace: The rate of its clock.
    """

    is_planned = False

    def __init__(self, shared: SharedState, accelerations: Tensor) -> None:
        self.running = shared.flags(False)
        self.awaited = shared.flags(False)
        self.joints = self.running[:, None].repeat(1, len(accelerations))
        self.pace = shared.numbers(1.0)
        self.time = shared.numbers(0.0)
        self.length = shared.numbers(1.0)
        self.is_abandoned = shared.flags(False)
        self.shared = shared
        self._accelerations = accelerations

    def sample(self, time: Tensor) -> Tensor:
        """(clones, dof): the joint vectors at these ticks of its own clock."""
        raise NotImplementedError

    def begin(self, clones: Tensor, joints: Tensor, seconds: Tensor, rate: Tensor) -> None:
        self.length = torch.where(clones, seconds / self.shared.dt, self.length)
        self.running = torch.where(clones, self.length > 1e-7, self.running)
        self.awaited |= clones
        self.joints = torch.where(clones[:, None], joints, self.joints)
        self.time = torch.where(clones, 0.0, self.time)
        self.pace = torch.where(clones, rate, self.pace)
        self.is_abandoned &= ~clones

    def advance(self, rate: Tensor, nominal: Tensor) -> Tensor:
        """Goes on by one tick, and returns the joint vectors."""
        running = self.running
        rate = rate * ~self.is_abandoned
        before = self.pace
        if (running & (before != rate)).any():
            self.pace = self._pace_towards(rate)
            before = torch.where(self.time == 0, self.pace, before)
        self.time = self.time + running * (before + self.pace) / 2
        ended = self.time >= self.length - 1e-7
        self.running = running & ~ended & ~(self.is_abandoned & (self.pace == 0))
        positions = self.sample(torch.where(ended, self.length, self.time))
        return torch.where(running[:, None] & self.joints, positions, nominal)

    def _pace_towards(self, rate: Tensor) -> Tensor:
        """The pace changes as fast as the joints can brake from their present speeds."""
        dt = self.shared.dt
        speeds = (self.sample(torch.minimum(self.time + 1, self.length)) - self.sample(self.time)).abs() / dt
        most = dt / (speeds * self.joints / self._accelerations).amax(dim=1).clamp(min=dt)
        return torch.where(self.time == 0, rate, rate.clamp(self.pace - most, self.pace + most))


def _remaining(share: Tensor) -> Tensor:
    """(clones, 1): how much of a smooth move is left."""
    x = share.clamp(max=1.0)[:, None]
    return 1.0 - x * x * (3.0 - 2.0 * x)


class ClonedRamp(JointMove):
    """A smooth move from rest to rest."""

    def __init__(self, shared: SharedState, accelerations: Tensor) -> None:
        super().__init__(shared, accelerations)
        self._origin = self.joints.double()
        self._goal = self.joints.double()

    def aim(self, clones: Tensor, origin: Tensor, goal: Tensor) -> None:
        self._origin = torch.where(clones[:, None], origin, self._origin)
        self._goal = torch.where(clones[:, None], goal, self._goal)

    def bend_through(self, clones: Tensor, positions: Tensor) -> None:
        """Makes the rest of the ramp run from `positions`, where the joints are now, to the same goal."""
        left = _remaining(self.time / self.length)
        self.aim(clones & self.running, self._goal - (self._goal - positions) / left.clamp(min=1e-12), self._goal)

    def sample(self, time: Tensor) -> Tensor:
        return self._goal - (self._goal - self._origin) * _remaining(time / self.length)


class PlanLibrary:
    """The plans of one motion. Each has a start, and was made for one place of a pattern and one run of the motion."""

    def __init__(self, shared: SharedState, table: dict[str, Any], samples: Tensor, turns: Tensor) -> None:
        plans = table["plans"]
        self.table = table
        self.samples = samples
        self.first, self._places, self._runs = (
            shared.tensor([plan[column] for plan in plans], torch.int64) for column in ("first", "place", "run")
        )
        self.seconds, self.starts, self._points = (
            shared.tensor([plan[column] for plan in plans]) for column in ("seconds", "start", "points")
        )
        self.joints = shared.tensor([plan["joints"] for plan in plans], torch.bool)
        self.matters = shared.tensor(table["matters"], torch.bool)
        self.runs_so_far = shared.wholes(0)
        self._shared = shared
        self._most_off = torch.where(turns, _MOST_OFF_TURN, _MOST_OFF_SLIDE)

    def choose(self, clones: Tensor, place: Tensor, start: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """The clones that have a plan, and each one's plan. `points` are where the base and the goals' frames are."""
        shared = self._shared
        what = f"motion {self.table['name']!r} was not planned at the hand-off"
        fits = self._places == place[:, None]
        clones = shared.unless(clones, ~fits.any(dim=1), f"{what} for this index")
        fits &= ((points[:, None] - self._points).norm(dim=3) <= _MOST_OFF_PLACE).all(dim=2)
        clones = shared.unless(clones, ~fits.any(dim=1), f"{what} for where the robot's base or a goal's frame is now")
        off = ((start[:, None] - self.starts).abs() * self.matters / self._most_off).amax(dim=2)
        off = torch.where(fits, off, torch.inf)
        least = off.amin(dim=1, keepdim=True)
        clones = shared.unless(clones, least[:, 0] > 1, f"{what} from anywhere near where the robot is now")
        # Of the plans from here, the one for this run has gone round what earlier runs have put down.
        runs_apart = (self._runs - self.runs_so_far[:, None]).abs()
        self.runs_so_far += clones
        return clones, torch.where(off <= least + _ALIKE, runs_apart + off / 2, torch.inf).argmin(dim=1)


class ClonedMotion(JointMove):
    """Plays a plan, of which there is a sample for each tick and one for the end."""

    is_planned = True

    def __init__(self, shared: SharedState, accelerations: Tensor, library: PlanLibrary) -> None:
        super().__init__(shared, accelerations)
        self.library = library
        self._first = shared.wholes(0)
        self._off = self.joints.double()
        self._plan_length = shared.numbers(0.0)

    def aim(self, clones: Tensor, plan: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the joints that it will drive, and its seconds. A plan is slowed if the difference needs longer."""
        library = self.library
        off = start - library.starts[plan]
        self._first = torch.where(clones, library.first[plan], self._first)
        self._off = torch.where(clones[:, None], off, self._off)
        self._plan_length = torch.where(clones, library.seconds[plan] / self.shared.dt, self._plan_length)
        differs = library.matters & (off.abs() > _SAME_START)
        fading = (6 * off.abs() * differs / self._accelerations).sqrt().amax(dim=1)
        return library.joints[plan] | differs, torch.maximum(library.seconds[plan], fading)

    def sample(self, time: Tensor) -> Tensor:
        samples = self.library.samples
        done = (time / self.length.clamp(min=1e-12)).clamp(max=1.0)
        along = done * self._plan_length
        whole = along.floor()
        share = (along - whole) / (self._plan_length - whole).clamp(1e-12, 1.0)
        row = self._first + whole.long()
        planned = torch.lerp(samples[row], samples[row + 1], share[:, None])
        return planned + self._off * _remaining(done)
