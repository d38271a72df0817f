import os
import re
import threading

import numpy as np
import pytest
from sweep_cells import VELOCITY, along, belt, cycle, with_layouts

import botrail_usd as bt


def test_speeds_and_variants_give_the_closed_form_in_grid_order_and_leave_the_scene_alone(capfd):
    scene = with_layouts(belt())
    before = scene.stage.GetRootLayer().ExportToString()
    grid = {"/World{layout}": ["far", "near"], VELOCITY: np.array(along(0.2, 0.8, 0.4))}
    assert bt.sweep(scene, grid, processes=2).rows == [
        {"/World{layout}": layout, VELOCITY: (speed, 0, 0), "cycle_time": cycle(speed, eye), "error": None}
        for layout, eye in (("far", 2.0), ("near", 1.0))
        for speed in (0.2, 0.8, 0.4)
    ]
    assert scene.stage.GetRootLayer().ExportToString() == before and scene.stage.GetSessionLayer().empty
    shown = capfd.readouterr()
    assert "6/6 points" in shown.err and not shown.out


def test_each_kind_of_failure_is_the_error_of_its_own_row():
    def build(eye):
        if eye < 0:
            raise ValueError("behind the box")
        return belt(eye)

    def fussy(timeline):
        print("what a metric prints is no answer")
        if timeline.cycle_time < 1.5:
            os._exit(7)
        return {"inverse": 1 / int(timeline.cycle_time < 4)}

    counts = []
    grid = {"eye": [1.0, -1.0], VELOCITY: along(0.01, 0.25, 2.0, 0.5)}
    study = bt.sweep(
        build, grid, ["cycle_time", fussy], max_duration=10, processes=2, progress=lambda *count: counts.append(count)
    )
    slow, raised, crashed, good, *unbuilt = study
    assert slow["error"].startswith("SequenceTimeout: timed out at t = 10 s") and slow["cycle_time"] is None
    assert raised["error"] == "metric 'fussy': ZeroDivisionError: division by zero"
    assert (raised["cycle_time"], raised["inverse"]) == (cycle(0.25), None)
    assert "exit code 7" in crashed["error"]
    assert (good["cycle_time"], good["inverse"], good["error"]) == (cycle(0.5), 1, None)
    assert [row["error"] for row in unbuilt] == ["ValueError: behind the box"] * 4
    assert len(study.failed) == 7 and counts == [(done, 8) for done in range(4, 9)]


def test_a_key_that_only_one_variant_has_fails_only_the_others_rows():
    metrics = {"lit": "on_time:lamp", "feed": "step:feed", "boxes": "count:eye", "engine": lambda t: t.physics}
    grid = {"lamp.botrail:signal:initial": [True], "World{layout}": ["near", "far"]}
    near, far = bt.sweep(with_layouts(belt()), grid, metrics, processes=1)
    assert "no thing named 'lamp'" in near["error"]
    assert (far["lit"], far["feed"] + 0.5, far["boxes"], far["error"]) == (cycle(0.5, 2), cycle(0.5, 2), 1, None)


def test_under_physics_a_row_is_the_bake_of_that_cell_whatever_was_baked_before(world):
    def ended(timeline):
        return {"engine": timeline.physics, "at": list(timeline.object_pose("box", 99)[0])}

    study = bt.sweep(belt(), {VELOCITY: along(0.9, 0.6)}, ended, world(), processes=1)
    alone = ended(belt(speed=0.6).simulate_sequence("main", physics=world()))
    assert study[1] == {VELOCITY: (0.6, 0, 0), **alone, "error": None} and study[0]["at"] != alone["at"]


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({}, {}, "at least one key"),
        ({VELOCITY: []}, {}, "the list of values is empty"),
        ({VELOCITY: 0.5}, {}, "give a list of values"),
        ({"World{layout}": "far"}, {}, "such as ['far']"),
        ({VELOCITY: [(1, 0, 0), 0.5]}, {}, "must be 3 finite numbers, not 0.5"),
        ({"belt.botrail:conveyor:running": [0.5]}, {}, "True or False"),
        ({"eye.botrail:beam:radius": ["wide"]}, {}, "a finite number"),
        ({"eye.botrail:sensor:watchMode": ["listd"]}, {}, "did you mean 'listed'"),
        ({"/World/Programs/main/dwell.botrail:step:actions": ["stop"]}, {}, "must be a list"),
        ({"blet.botrail:conveyor:velocity": along(1)}, {}, "did you mean 'belt'"),
        ({"/World/belt.botrail:conveyor:velocity": along(1)}, {}, "'/World/Devices/belt'"),
        ({"belt.velocity": along(1)}, {}, "'botrail:conveyor:velocity'"),
        ({"belt.botrail:conveyor:velocty": along(1)}, {}, "did you mean 'botrail:conveyor:velocity'"),
        ({"/World{layuot}": ["far"]}, {}, "did you mean 'layout'"),
        ({"/World{layout}": ["far", "neer"]}, {}, "did you mean 'near'"),
        ({VELOCITY: along(1), f"/World/Devices/{VELOCITY}": along(2)}, {}, "are the same attribute"),
        ({"speed": [1]}, {}, "is neither 'prim.attribute'"),
        ({"sped": [1]}, {"stage": belt}, "did you mean 'speed'"),
        ({VELOCITY: along(1)}, {"stage": lambda eye: belt(eye)}, "missing a required argument: 'eye'"),
        ({"eye": [1]}, {"stage": lambda eye: None}, "must return a Scene"),
        ({VELOCITY: along(1)}, {"stage": "nowhere.usda"}, "no such file"),
        ({"a": range(2000), "b": range(2000)}, {}, "4,000,000 points"),
        (None, {"programs": "mian"}, "did you mean 'main'"),
        (None, {"metrics": "cycletime"}, "did you mean 'cycle_time'"),
        (None, {"metrics": {"error": "duration"}}, "two columns are named 'error'"),
        (None, {"metrics": {"a": 1}}, "must be a function"),
        (None, {"metrics": lambda timeline, lock=threading.Lock(): 1}, "cannot be sent"),  # noqa: B008
        (None, {"physics": bt.Physics("bulet")}, "did you mean 'bullet'"),
        (None, {"processes": 0}, "1 or more"),
        (None, {"processes": 2, "scheduler": "tcp://127.0.0.1:1"}, "processes are for this machine"),
    ],
)
def test_a_mistake_is_refused_before_any_bake(grid, options, message):
    arguments = {"stage": with_layouts(belt()), "grid": {VELOCITY: along(1)} if grid is None else grid} | options
    with pytest.raises(bt.BotrailError, match=re.escape(message)):
        bt.sweep(**arguments, progress=lambda *_: pytest.fail("it began to bake"))
