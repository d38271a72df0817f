"""Times authoring in `scene.edit()`, and reading, as the store grows tenfold; and then one edit."""

import statistics
import time

import cells

import botrail_usd as bt


def seconds_to_author_and_read(aisles: int) -> tuple[float, float]:
    start = time.perf_counter()
    scene, _ = cells.store(bt, aisles)
    authored = time.perf_counter()
    scene.physics_plan()
    return authored - start, time.perf_counter() - authored


def seconds_for_an_edit(boxes: int) -> float:
    """The median time to move one box, and to ask where it is, which has the stage read again."""
    scene = bt.Scene()
    with scene.edit():
        for number in range(boxes):
            scene.add_box(f"box{number}", (0.1, 0.1, 0.1), (number % 40, number // 40, 0.05))
    times = []
    for number in range(21):
        start = time.perf_counter()
        scene.set_obstacle_pose("box7", (7, 0, 1 + number))
        scene.obstacle_pose("box7")
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    seconds_to_author_and_read(1)
    print("| Boxes | Authoring, s | Reading and folding, s |\n|---|---|---|")
    for aisles in (100, 1000):
        authoring, reading = seconds_to_author_and_read(aisles)
        print(f"| {aisles * cells.BOXES_IN_AN_AISLE:,} | {authoring:.2f} | {reading:.2f} |", flush=True)
    print(f"\nOne edit among 1,000 boxes: {1000 * seconds_for_an_edit(1000):.1f} ms")


if __name__ == "__main__":
    main()
