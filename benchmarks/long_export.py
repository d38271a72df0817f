"""Times `export_usd`, and takes its peak memory, for ever longer bakes: one cycle of the pick cell, then a wait."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import botrail_usd as bt

CELL = Path(__file__).parents[1] / "stages" / "pick_cell.usda"
LENGTHS = (60, 600, 3600, 8 * 3600)
REPEATS = 3


def bake(seconds: float) -> bt.Timeline:
    scene = bt.Scene.open(CELL)
    scene.sequence("idle").step("wait", transition=bt.seq.elapsed(seconds))
    return scene.simulate_sequences(scene.sequence_names, max_duration=seconds + 1)


def export_seconds(timeline: bt.Timeline, file: Path) -> float:
    start = time.perf_counter()
    timeline.export_usd(file)
    return time.perf_counter() - start


def peak_bytes(timeline: bt.Timeline, file: Path) -> int:
    """Of Python and numpy. USD's own memory is not traced; it goes with the size of the file."""
    tracemalloc.start()
    timeline.export_usd(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    print("| Bake, s | Export, s | Peak traced memory, MB | File, MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "bake.usdc"
        for length in LENGTHS:
            timeline = bake(length)
            seconds = min(export_seconds(timeline, file) for _ in range(REPEATS))
            peak = peak_bytes(timeline, file)
            print(f"| {length:,} | {seconds:.2f} | {peak / 1e6:.1f} | {file.stat().st_size / 1e6:.2f} |")


if __name__ == "__main__":
    main()
