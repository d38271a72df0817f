"""A belt whose cycle time has a closed form, for the tests of sweeps."""

import time

import pytest
from builders import TICK, belt_scene

import botrail_usd as bt
from botrail_usd import seq

VELOCITY = "belt.botrail:conveyor:velocity"
DWELL = 0.5


def belt(eye=1.0, speed=0.5):
    scene = belt_scene(speed)
    scene.add_beam_sensor("eye", (eye, -0.3, 0.55), (eye, 0.3, 0.55), radius=0.005, watch=["box"])
    program = scene.sequence("main")
    program.step("feed", transition=seq.signal("eye"))
    program.step("dwell", actions=[seq.stop("belt")], transition=seq.elapsed(DWELL))
    return scene


def cycle(speed, eye=1.0):
    """The box's front face meets the beam's surface, which the next scan sees."""
    return pytest.approx((eye - 0.05 - 0.005) / speed + DWELL + TICK / 2, abs=TICK / 2 + 1e-9)


def along(*speeds):
    return [(speed, 0.0, 0.0) for speed in speeds]


def with_layouts(scene):
    """`near` and `far` place the eye; only `far` has a lamp."""
    layouts = scene.stage.GetDefaultPrim().GetVariantSets().AddVariantSet("layout")
    eye = scene.prim("eye")
    eye.GetAttribute("points").Clear()
    for name, x in (("far", 2.0), ("near", 1.0)):
        layouts.AddVariant(name)
        layouts.SetVariantSelection(name)
        with layouts.GetVariantEditContext():
            eye.GetAttribute("points").Set([(x, -0.3, 0.55), (x, 0.3, 0.55)])
            if name == "far":
                scene.stage.DefinePrim("/World/lamp").ApplyAPI("BotrailSignalAPI")
    return scene


def noting(log):
    """A metric that adds a line to a file for each bake."""

    def cycle_time(timeline: bt.Timeline):
        with log.open("a") as stream:
            stream.write(f"{timeline.cycle_time}\n")
        return timeline.cycle_time

    return cycle_time


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found
