"""Resident memory, on Linux, over a live hour and over 200 rollouts: `python benchmarks/live_memory.py ENGINE`."""

import gc
import os
import sys
from pathlib import Path

import botrail_usd as bt


def resident_megabytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def endless_line():
    """Boxes that are fed, ride a belt through a beam and return, for ever."""
    scene = bt.Scene()
    pool = [scene.add_box(f"box_{i}", (0.1, 0.1, 0.1), (0, 0, -1)) for i in range(3)]
    scene.add_conveyor("belt", (1, 0, 0.1), (3, 0.4, 0.2), (0.5, 0, 0))
    scene.add_source("feeder", pool, park=(0, 0, -1), position=(0, 0, 0.05), interval=2.0, running=True)
    scene.add_sink("end", (2, 0, 0.1), (0.2, 0.4, 0.2), "feeder")
    scene.add_beam_sensor("eye", (1, -1, 0.05), (1, 1, 0.05))
    return scene


def main(engine):
    scene, physics = endless_line(), bt.Physics(engine, world=True)
    with scene.open_rollout([], physics=physics) as live:
        for minute in range(1, 61):
            live.tick(6000)
            if minute in (5, 30, 60):
                print(f"{engine}: {resident_megabytes():.1f} MB after {minute} minutes", flush=True)
    for count in range(1, 201):
        with scene.open_rollout([], physics=physics) as live:
            live.tick(5)
        if count in (10, 100, 200):
            print(f"{engine}: {resident_megabytes():.1f} MB after {count} rollouts", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
