"""Beams, zones and sinks see what passes between two ticks."""

import pytest
from builders import bake
from gantries import gantry, ramp

import botrail_usd as bt

PITCH = 0.3137


def small_parts(height=0.02):
    scene = bt.Scene()
    for index in range(10):
        scene.add_box(f"p{index}", (0.005, 0.02, height), (-PITCH * index - 0.1, 0, height / 2))
    scene.add_conveyor("belt", (0, 0, 0.05), (30, 0.2, 0.1), (2, 0, 0))
    return scene


@pytest.mark.parametrize("dt", [0.001, 0.01, 0.05])
def test_a_beam_and_a_zone_count_every_part_in_the_tick_that_it_passes(dt):
    scene = small_parts()
    scene.add_beam_sensor("beam", (0, -0.2, 0.01), (0, 0.2, 0.01), radius=0.001)
    scene.add_zone_sensor("zone", (0, 0, 0.01), (0.002, 0.4, 0.02))
    timeline = bake(scene, 2.0, dt=dt)
    arrivals = [(PITCH * index + 0.1 - 0.0035) / 2 + dt / 2 for index in range(10)]
    for name in ("beam", "zone"):
        assert timeline.signal(name).rising_edges() == pytest.approx(arrivals, abs=dt / 2 + 1e-4)


def test_a_beam_that_the_parts_pass_under_stays_off():
    scene = small_parts()
    scene.add_beam_sensor("beam", (0, -0.2, 0.022), (0, 0.2, 0.022), radius=0.001)
    assert bake(scene, 2.0).signal("beam").rising_edges() == []


def test_a_beam_counts_under_physics(world):
    scene = small_parts(height=0.004)
    scene.add_beam_sensor("beam", (0, -0.2, 0.002), (0, 0.2, 0.002), radius=0.001)
    assert len(bake(scene, 3.0, physics=world()).signal("beam").rising_edges()) == 10


def test_a_light_curtain_sees_a_fast_hand(tmp_path):
    scene = gantry(tmp_path)
    scene.add_beam_sensor("curtain", (0.43, -1, 0.52), (0.43, 1, 0.52), radius=0.001, watch_robot=True)
    assert len(bake(scene, ramp(0.8, x=1.0), dt=0.1).signal("curtain").rising_edges()) == 1


def test_a_thin_sink_takes_every_part():
    scene = bt.Scene()
    names = [f"p{index}" for index in range(5)]
    for name in names:
        scene.add_box(name, (0.02, 0.02, 0.02), (0, 0, -5))
    scene.add_source("feeder", names, (0, 0, -5), (0, 0, 0.01), pitch=(0, 0, 0), interval=0.2, running=True)
    scene.add_conveyor("belt", (0, 0, 0.05), (30, 0.2, 0.1), (2, 0, 0))
    scene.add_sink("exit", (0.507, 0, 0.05), (0.002, 0.2, 0.1), "feeder")
    scene.add_beam_sensor("beyond", (0.7, -0.2, 0.01), (0.7, 0.2, 0.01))
    timeline = bake(scene, 3.0)
    assert timeline.signal("beyond").rising_edges() == []
    assert any(timeline.object_visible(name, 2.9) for name in names)
