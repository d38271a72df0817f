"""Prints the peak memory of this process as it opens and closes one engine again and again. Linux only."""

import argparse
import resource

import botrail_usd as bt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine")
    engine = parser.parse_args().engine
    scene = bt.Scene()
    scene.add_box("box", (0.1, 0.1, 0.1), (0.0, 0.0, 0.05))
    scene.set_physics("box", dynamic=True)
    for count in range(1, 201):
        scene.simulate_physics(0.02, physics=bt.Physics(engine))
        if count == 1 or count % 50 == 0:
            print(f"{count:3} engines: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.1f} MiB")


if __name__ == "__main__":
    main()
