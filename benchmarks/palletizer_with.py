"""Verifies the palletizer with a maker's arm, and measures how far its cases end from their places.

python benchmarks/palletizer_with.py m710ic50.xacro joint_4=206 joint_5=206 joint_6=127

Each JOINT=FIGURE states an effort limit, which most makers' files leave out.
"""

import math
import runpy
import sys
from pathlib import Path

import botrail_usd as bt


def main(xacro: str, efforts: list[str]) -> None:
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "palletizer.py"))
    scene = example["build"](bt.Robot.from_xacro(xacro))
    scene.set_robot_limits(efforts={joint: float(figure) for joint, figure in (each.split("=") for each in efforts)})
    verdict = scene.verify()
    print(verdict.to_markdown())
    for name, timeline in verdict.timelines.items():
        misses = []
        for number, ((x, y, z), _) in enumerate(scene.pattern("stacks")):
            at = timeline.object_pose(f"cases/case_{number}", math.inf)[0]
            misses.append(math.dist(at, (x, y, z + example["CASE"][2] / 2)))
        print(f"{name}: {len(misses)} cases, the farthest {max(misses) * 1000:.1f} mm from its place")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
