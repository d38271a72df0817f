"""How hard a robot's servos had to work."""

from collections.abc import Sequence

import numpy as np

from botrail_usd.folding.world import Drive
from botrail_usd.geometry.transforms import Floats

_AT_CAP = 0.98


class ServoLog:
    """Arrays follow the joint vector. Ticks are those of the peaks, and of the first time at the cap, or -1.

    `peak_force` and `peak_torque` are the sizes of the whole wrench through a joint, where loads are recorded.
    """

    def __init__(self, drives: Sequence[Drive]) -> None:
        self.drives = drives
        self.caps: Floats = np.array([drive.max_force for drive in drives], dtype=np.float64)
        self.peak_lag, self.peak_effort = np.zeros(len(drives)), np.zeros(len(drives))
        self.peak_lag_tick = np.zeros(len(drives), dtype=np.int64)
        self.peak_effort_tick = np.zeros(len(drives), dtype=np.int64)
        self.peak_force, self.peak_torque = np.zeros(len(drives)), np.zeros(len(drives))
        self.first_capped_tick = np.full(len(drives), -1, dtype=np.int64)
        self.capped_ticks = np.zeros(len(drives), dtype=np.int64)

    def add(self, tick: int, command: Floats, positions: Floats, efforts: Floats) -> None:
        lag, efforts = np.abs(command - positions), np.abs(efforts)
        self.peak_lag_tick[lag > self.peak_lag] = tick
        self.peak_effort_tick[efforts > self.peak_effort] = tick
        np.maximum(self.peak_lag, lag, out=self.peak_lag)
        np.maximum(self.peak_effort, efforts, out=self.peak_effort)
        capped = efforts >= _AT_CAP * self.caps
        self.first_capped_tick[capped & (self.first_capped_tick < 0)] = tick
        self.capped_ticks += capped

    def add_wrenches(self, forces: Floats, torques: Floats) -> None:
        np.maximum(self.peak_force, np.linalg.norm(forces, axis=1), out=self.peak_force)
        np.maximum(self.peak_torque, np.linalg.norm(torques, axis=1), out=self.peak_torque)
