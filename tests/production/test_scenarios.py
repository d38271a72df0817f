"""Faults that are put into a run, and what `verify` says of each."""

import pytest
from builders import belt_scene, where
from gantries import fence, gantry
from pxr import Usd

import botrail_usd as bt
from botrail_usd import seq


def stop_at_the_eye():
    """The box reaches the eye at 2 s, and a wall at 3.9 s unless the belt is stopped."""
    scene = belt_scene(running=False)
    scene.add_beam_sensor("eye", (1.05, -1, 0.55), (1.05, 1, 0.55))
    fence(scene, "wall", (0.1, 1, 0.5), (2.05, 0, 0.76))
    program = scene.sequence("p").step("feed", [seq.start("belt")], seq.signal("eye"))
    program.step("hold", [seq.stop("belt")], seq.elapsed(1))
    return scene


def with_faults():
    scene = stop_at_the_eye()
    scene.add_scenario("blind", stuck_off="eye")
    scene.add_scenario("dirty", stuck_on="eye", at=1)
    scene.add_scenario("slipping", jammed="belt", at=1, duration=2)
    scene.add_scenario("empty", missing="box")
    scene.add_scenario("stop", emergency_stop=1)
    return scene


def test_scenarios_leave_the_plain_bake_and_the_stage_alone():
    scene = with_faults()
    before = scene.stage.GetRootLayer().ExportToString()
    assert scene.simulate_sequence("p", scenario="dirty").duration == pytest.approx(2)
    assert scene.simulate_sequence("p").duration == pytest.approx(3, abs=0.011)
    assert scene.stage.GetRootLayer().ExportToString() == before


def test_each_fault_does_what_it_says_after_a_save(tmp_path):
    with_faults().save(tmp_path / "cell.usda")
    scene = bt.Scene.open(tmp_path / "cell.usda")
    runs = {name: scene.simulate_for(6, record="all", scenario=name) for name in scene.scenario_names}
    assert sorted(runs) == ["blind", "dirty", "empty", "slipping", "stop"]
    assert [incident.kind for incident in runs["blind"].incidents] == ["collision"]
    assert runs["slipping"].step_span("feed").end == pytest.approx(4, abs=0.011)
    assert not runs["empty"].object_visible("box", 0) and runs["empty"].signal("eye").rising_edges() == []
    assert where(runs["stop"], "box")[0] == pytest.approx(0.5, abs=0.006)
    assert runs["stop"].states("p")["down"] == pytest.approx(5 / 6)
    assert "fault" in [assumption.kind for assumption in runs["stop"].assumptions]


def test_a_scenario_is_a_variant_that_usd_can_select(tmp_path):
    with_faults().save(tmp_path / "cell.usda")
    stage = Usd.Stage.Open(str(tmp_path / "cell.usda"))
    stage.GetDefaultPrim().GetVariantSet("scenario").SetVariantSelection("dirty")
    stage.Save()
    assert bt.Scene.open(tmp_path / "cell.usda").simulate_sequence("p").duration == pytest.approx(2)


def test_verify_says_how_each_scenario_ended():
    verdict = with_faults().verify(engines=[], max_duration=20)
    assert verdict.scenarios == {
        "blind": "incident",
        "dirty": "finished",
        "slipping": "finished",
        "empty": "stopped safely",
        "stop": "stopped safely",
    }
    assert [row.name for row in verdict.outcomes if row.result == "failed"] == ["scenario blind"]


def test_verify_runs_the_scenarios_under_physics_too(engine):
    scene = with_faults()
    scene.remove_scenario("blind")
    verdict = scene.verify(engines=[engine], max_duration=8, position_tolerance=0.05)
    rows = {row.name: row for row in verdict.outcomes}
    assert verdict.failures == []
    assert "stopped safely" in rows[f"scenario empty on {engine}"].detail


def test_a_fault_that_comes_after_the_end_tests_nothing():
    scene = stop_at_the_eye()
    scene.add_scenario("late", emergency_stop=50)
    assert "tests nothing" in scene.verify(engines=[]).failures[0]


def test_a_robot_brakes_at_an_emergency_stop_and_goes_on_after_it(tmp_path):
    scene = gantry(tmp_path)
    scene.add_segment("far", [2, 0, 0.5], speed=0.5)
    scene.sequence("p").step("go", [seq.motion("far")])
    scene.add_scenario("stop", emergency_stop=1, duration=3)
    plain, stopped = (scene.simulate_sequence("p", scenario=name) for name in (None, "stop"))
    assert stopped.ok and stopped.sample(2)[0] == stopped.sample(3.9)[0] < 0.7
    assert stopped.duration == pytest.approx(plain.duration + 3, abs=0.1)


def test_an_input_of_a_device_can_stick():
    scene = bt.Scene()
    scene.add_box("leaf", (0.1, 1, 1), (0, 0, 0.5))
    scene.add_linear_axis("door", ["leaf"], (0, 1, 0), 1, (0, 1), stops={"open": 1})
    program = scene.sequence("p")
    program.step("open", [seq.move_to("door", "open")], seq.signal("door/open"), timeout=3, on_timeout="alarm")
    program.step("alarm")
    scene.add_scenario("switch", stuck_off="door/open")
    assert [scene.simulate_sequence("p", scenario=name).duration for name in (None, "switch")] == pytest.approx([1, 3])


def test_a_snapshot_keeps_a_fault():
    with with_faults().open_rollout(["p"], scenario="slipping") as live:
        live.tick(150)
        snapshot = live.snapshot()
        live.tick(200)
        live.restore(snapshot)
        live.tick(200)
        assert live.object_pose("box")[0][0] == pytest.approx(0.75, abs=0.006)


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ({}, "give a fault"),
        ({"stuck_on": "eey"}, "did you mean 'eye'"),
        ({"jammed": "eye"}, "device"),
        ({"missing": "bxo"}, "did you mean 'box'"),
        ({"stuck_on": "eye", "stuck_off": "eye"}, "both on and off"),
        ({"missing": "box", "at": 3}, "no stuck lane or jammed device"),
    ],
)
def test_a_bad_scenario_is_refused_and_leaves_nothing(faults, cause):
    scene = stop_at_the_eye()
    with pytest.raises(bt.BotrailError, match=cause):
        scene.add_scenario("bad", **faults)
    assert scene.scenario_names == []


def test_an_unknown_scenario_is_an_error():
    with pytest.raises(bt.BotrailError, match="did you mean 'blind'"):
        with_faults().simulate_sequence("p", scenario="blnid")


def test_any_name_will_do():
    scene = stop_at_the_eye()
    scene.add_scenario("Störung 1", stuck_on="eye")
    assert scene.scenario_names == ["Störung 1"]
    assert scene.simulate_sequence("p", scenario="Störung 1").duration == pytest.approx(1)


def test_verify_fails_while_a_scenario_is_selected():
    scene = stop_at_the_eye()
    scene.add_scenario("dirty", stuck_on="eye")
    scene.stage.GetDefaultPrim().GetVariantSet("scenario").SetVariantSelection("dirty")
    assert "'dirty' is selected" in scene.verify(engines=[], max_cycle_time=2).failures[0]


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda scene: None, "is empty"),
        (lambda scene: scene.stage.OverridePrim("/World/fault"), "write def"),
        (lambda scene: scene.prim("belt").GetAttribute("botrail:conveyor:velocity").Set((0.1, 0, 0)), "no effect"),
    ],
)
def test_a_variant_that_states_something_in_vain_is_refused(write, cause):
    scene = stop_at_the_eye()
    variants = scene.stage.GetDefaultPrim().GetVariantSets().AddVariantSet("scenario")
    variants.AddVariant("slow")
    variants.SetVariantSelection("slow")
    with variants.GetVariantEditContext():
        write(scene)
    variants.SetVariantSelection("nominal")
    with pytest.raises(bt.BotrailError, match=cause):
        scene.simulate_sequence("p", scenario="slow")


def test_a_piece_of_a_body_cannot_be_missing():
    scene = stop_at_the_eye()
    for name, y in (("kit/a", 2), ("kit/b", 2.1)):
        scene.add_box(name, (0.1, 0.1, 0.1), (0, y, 0.05))
    scene.set_part("kit", category="workpiece")
    scene.add_scenario("short", missing="kit/b")
    with pytest.raises(bt.BotrailError, match="piece of the rigid body 'kit'"):
        scene.simulate_sequence("p", scenario="short")
