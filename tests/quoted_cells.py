"""The cells of the two examples that write a report. As a script, it saves them in `stages`."""

import runpy
from pathlib import Path

import botrail_usd as bt

ROOT = Path(__file__).parents[1]


def palletizer():
    example = runpy.run_path(str(ROOT / "examples" / "palletizer.py"))
    return example["build"](bt.Robot.from_usd(example["ARM"]))


def cnc_tending():
    return runpy.run_path(str(ROOT / "examples" / "cnc_tending.py"))["scene"]


CELLS = {"palletizer": palletizer, "cnc_tending": cnc_tending}

if __name__ == "__main__":
    for name, build in CELLS.items():
        build().save(ROOT / "stages" / f"{name}.usda")
