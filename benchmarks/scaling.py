"""Times authoring in `scene.edit()`, and reading, as the store grows tenfold."""

import time

import cells

import botrail_usd as bt


def seconds_to_author_and_read(aisles: int) -> tuple[float, float]:
    start = time.perf_counter()
    scene, _ = cells.store(bt, aisles)
    authored = time.perf_counter()
    scene.physics_plan()
    return authored - start, time.perf_counter() - authored


def main() -> None:
    seconds_to_author_and_read(1)
    print("| Boxes | Authoring, s | Reading and folding, s |\n|---|---|---|")
    for aisles in (100, 1000):
        authoring, reading = seconds_to_author_and_read(aisles)
        print(f"| {aisles * cells.BOXES_IN_AN_AISLE:,} | {authoring:.2f} | {reading:.2f} |", flush=True)


if __name__ == "__main__":
    main()
