"""How hard a robot's servos had to work."""

from collections.abc import Sequence

import numpy as np

from botrail_usd.folding.world import Drive
from botrail_usd.geometry.transforms import Floats

_AT_CAP = 0.98


class ServoLog:
    """Arrays follow the joint vector. Ticks are those of the peaks, and of the first time at the cap, or -1."""

    def __init__(self, drives: Sequence[Drive]) -> None:
        self.drives = drives
        self.caps: Floats = np.array([drive.max_force for drive in drives], dtype=np.float64)
        self.peak_lag, self.peak_effort = np.zeros(len(drives)), np.zeros(len(drives))
        self.peak_lag_tick = np.zeros(len(drives), dtype=np.int64)
        self.first_capped_tick = np.full(len(drives), -1, dtype=np.int64)
        self.capped_ticks = np.zeros(len(drives), dtype=np.int64)

    def add(self, tick: int, command: Floats, positions: Floats, efforts: Floats) -> None:
        lag, efforts = np.abs(command - positions), np.abs(efforts)
        self.peak_lag_tick[lag > self.peak_lag] = tick
        np.maximum(self.peak_lag, lag, out=self.peak_lag)
        np.maximum(self.peak_effort, efforts, out=self.peak_effort)
        capped = efforts >= _AT_CAP * self.caps
        self.first_capped_tick[capped & (self.first_capped_tick < 0)] = tick
        self.capped_ticks += capped
