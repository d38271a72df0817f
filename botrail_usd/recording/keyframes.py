"""The frames of an animation at which something moves, so that time in which nothing does costs nothing."""

import numpy as np

from botrail_usd.geometry.transforms import Floats, Ints


def keyframes(ticks: Ints | Floats, frames_per_tick: float, first: int, last: int) -> Ints:
    """The frames in and around these `ticks`, in order, and always the `first` and the `last` frame.

    A change in tick `k` happens between `k - 1` and `k`. So what changes only in `ticks` stands still between two
    keyframes that are not neighbours.
    """
    # One more frame on each side absorbs rounding.
    ordered = np.unique(ticks)
    starts = np.clip(np.floor((ordered - 1) * frames_per_tick) - 1, first, last).astype(np.int64)
    ends = np.clip(np.ceil(ordered * frames_per_tick) + 1, first, last).astype(np.int64)
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    run_starts = np.append(starts[:1], starts[gaps + 1])
    run_ends = np.append(ends[gaps], ends[-1:])
    runs = [np.arange(start, end + 1) for start, end in zip(run_starts, run_ends, strict=True)]
    return np.unique(np.concatenate([np.array([first, last]), *runs]))
