"""Addresses and job numbers, and pinning them."""

from pathlib import Path

import pytest
from builders import write
from gantries import gantry
from pxr import Sdf

import botrail_usd as bt
from botrail_usd import seq

STAGES = Path(__file__).parents[2] / "stages"


def addresses(scene):
    return {row["name"]: row["address"] for row in scene.io_list(every_port=True)}


def codes(scene):
    return [finding.code for finding in scene.check().findings if finding.code != "unsupported-belt"]


def test_each_table_is_counted_from_zero(scene):
    rows = {row["name"]: (row["table"], row["address"], row["iec"], row["data_type"]) for row in scene.io_list()}
    assert rows["eye"] == ("discrete input", 0, "%IX0.0", "BOOL")
    assert rows["door/shut"] == ("discrete input", 3, "%IX0.3", "BOOL")
    assert rows["belt.run"] == ("coil", 0, "%QX0.0", "BOOL")
    assert rows["belt.advance"] == ("holding register", 2, "%QD1", "REAL")
    assert rows["lamp"] == ("coil", 9, "%QX1.1", "BOOL")


@pytest.mark.parametrize("stage", sorted(STAGES.glob("*.usda")), ids=lambda path: path.stem)
def test_no_two_ports_share_an_address_and_both_lists_agree(stage):
    scene = bt.Scene.open(stage)
    everything = scene.io_list(every_port=True).rows
    assert len({row["iec"] for row in everything}) == len(everything)
    assert all(row in everything for row in scene.io_list())
    with scene.open_rollout([]) as live:
        assert sorted(live.port_names) == sorted(row["name"] for row in everything)


def test_pinned_addresses_stay_when_equipment_is_added_and_after_a_save(scene, tmp_path):
    before = addresses(scene)
    scene.pin_addresses()
    scene.save(tmp_path / "cell.usda")
    scene = bt.Scene.open(tmp_path / "cell.usda")
    scene.add_zone_sensor("added", (0, 0, 0), (1, 1, 1))
    scene.add_conveyor("second", (0, 2, 0.1), (1, 0.4, 0.2), (1, 0, 0))
    assert addresses(scene).items() > before.items()
    assert codes(scene) == []
    scene.export_usd(tmp_path / "simulation.usda")
    assert addresses(bt.Scene.open(tmp_path / "simulation.usda")).items() > before.items()


def test_a_port_that_is_not_pinned_makes_way_and_two_pins_clash(scene, tmp_path):
    scene.set_address("door/open", 0)
    assert (addresses(scene)["eye"], codes(scene)) == (1, [])
    scene.set_address("eye", 0)
    (finding,) = [finding for finding in scene.check().findings if finding.severity == "error"]
    assert (finding.code, finding.prim) == ("address-clash", "/World/Addresses")
    write(scene, 1.0)
    for use in (lambda: bt.serve(scene, modbus=0, stepped=True), lambda: scene.export_plcopen(tmp_path / "a.xml")):
        with pytest.raises(bt.BotrailError, match="'door/open' and 'eye' are both pinned to discrete input 0"):
            use()
    scene.set_address("eye", None)
    assert codes(scene) == []


@pytest.mark.parametrize(
    ("port", "address", "message"),
    [
        ("eey", 1, "did you mean 'eye'"),
        ("belt.speed", 3, "must be even"),
        ("eye", 65_536, "65535 at most"),
        ("eye", -1, "0"),
        ("eye", None, "no pin"),
    ],
)
def test_a_bad_pin_is_refused_and_leaves_nothing(scene, port, address, message):
    before = scene.stage.GetRootLayer().ExportToString()
    with pytest.raises(bt.BotrailError, match=message):
        scene.set_address(port, address)
    assert scene.stage.GetRootLayer().ExportToString() == before


def test_a_pin_with_no_port_and_a_name_of_two_ports_are_findings(scene):
    scene.set_address("eye", 40)
    scene.remove_sensor("eye")
    scene.define_signal("belt.run")
    assert sorted(codes(scene)) == ["port-name-clash", "unused-pin"]


def test_a_station_brings_its_pins_and_is_shifted_by_an_offset(scene, tmp_path):
    scene.set_address("eye", 4)
    scene.set_address("belt.speed", 2)
    scene.save(tmp_path / "station.usda")
    line = bt.Scene()
    for name, y in (("st1", 0), ("st2", 2)):
        line.load_usd(tmp_path / "station.usda", name)
        line.set_obstacle_pose(name, (0, y, 0))
    assert codes(line) == ["address-clash"] * 2
    line.set_address_offset("st2", 100)
    line.set_address("st1/eye", 9)
    found = addresses(line)
    assert [found[name] for name in ("st1/eye", "st2/eye", "st1/belt.speed", "st2/belt.speed")] == [9, 104, 2, 102]
    assert codes(line) == []


def test_a_station_that_has_pinned_everything_leaves_the_connections_own_ports_to_the_line(scene, tmp_path):
    scene.pin_addresses()
    scene.save(tmp_path / "station.usda")
    line = bt.Scene()
    line.load_usd(tmp_path / "station.usda", "st1")
    assert codes(line) == []


@pytest.fixture
def robot_cell(tmp_path):
    scene = gantry(tmp_path)
    scene.add_box("part", (0.04, 0.04, 0.04), (0, 0, 0.4))
    scene.add_segment("left", {"x": -0.5})
    scene.add_segment("right", {"x": 0.5})
    write(scene, ([seq.motion("right")], seq.done()), ([seq.ramp({"z": 0.6}, 1.0)], seq.done()))
    return scene


def jobs(scene):
    return {row["number"]: row["action"].partition(",")[0] for row in scene.job_list()}


def test_numbered_jobs_take_the_place_of_an_output_each(robot_cell, tmp_path):
    (robot,) = robot_cell.robot_names
    robot_cell.number_jobs({10: "right", 2: seq.attach("part")})
    robot_cell.save(tmp_path / "cell.usda")
    scene = bt.Scene.open(tmp_path / "cell.usda")
    assert jobs(scene) == {1: 'motion("left")', 2: 'attach("part"', 3: 'ramp({"z": 0.6}', 10: 'motion("right")'}
    assert [row["name"].removeprefix(f"{robot}.") for row in scene.io_list()] == ["done", "busy", "job", "start"]
    scene.export_usd(tmp_path / "simulation.usda")
    assert jobs(bt.Scene.open(tmp_path / "simulation.usda")) == jobs(scene) | {2: 'attach("Dynamic/part"'}
    line = bt.Scene()
    line.load_usd(tmp_path / "cell.usda", "st1")
    assert (jobs(line)[10], jobs(line)[2]) == ('motion("st1/right")', 'attach("st1/part"')


def test_pinning_keeps_the_job_numbers_and_the_outputs(robot_cell):
    before = (jobs(robot_cell), addresses(robot_cell))
    robot_cell.pin_addresses()
    robot_cell.add_segment("added", {"y": 0.1})
    assert jobs(robot_cell) == before[0] | {4: 'motion("added")'}
    assert addresses(robot_cell).items() > before[1].items()
    robot_cell.remove_motion("left")
    assert codes(robot_cell) == ["unused-pin"] * 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({0: "left"}, "1"),
        ({1: "lfet"}, "did you mean 'left'"),
        ({1: "left", 2: "left"}, "two numbers"),
        ({1: seq.start("x")}, "is no job"),
        (["left"], "by number"),
    ],
)
def test_bad_jobs_are_refused(robot_cell, given, message):
    with pytest.raises(bt.BotrailError, match=message):
        robot_cell.number_jobs(given)


def test_jobs_on_a_prim_that_is_no_robot_are_a_finding(scene):
    scene.stage.GetPrimAtPath(Sdf.Path("/World/crate")).AddAppliedSchema("BotrailJobsAPI")
    assert "the prim is no robot" in scene.check().findings[0].message
