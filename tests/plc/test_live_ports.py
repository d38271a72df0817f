"""Writing the outputs of a live rollout, which is what every protocol comes down to."""

from contextlib import closing

import pytest
from builders import write
from gantries import gantry
from serving import Client

import botrail_usd as bt
from botrail_usd import seq


def crate(live):
    return live.object_pose("crate")[0][0]


def test_a_number_acts_when_it_changes_and_a_trigger_when_it_goes_on(scene):
    with scene.open_rollout([]) as live:
        for distance in (0.2, 0.2, 0.0, 0.2):
            live.write_ports({"belt.advance": distance, "door.move_to.open": True})
            live.tick(60)
        assert (crate(live), live.port("door/open")) == (pytest.approx(0.4), True)
        live.write_ports({"door.move_to": 0.0, "door.move_to.open": True})
        assert live.port("door.done")
        live.write_ports({"door.start": True})
        live.tick(50)
        assert live.port("door/shut")


def test_halt_override_and_speed(scene):
    with scene.open_rollout([]) as live:
        moved = []
        for image in (
            {"belt.run": True, "belt.speed": 2.0},
            {"belt.halt": True},
            {"belt.halt": False, "belt.override": 0.25},
            {"belt.override": 0.0},
            {"belt.override": 1.0},
        ):
            before = crate(live)
            live.write_ports(image)
            live.tick(10)
            moved.append(crate(live) - before)
        assert moved == pytest.approx([0.2, 0, 0.05, 0, 0.2])


def test_a_refused_command_keeps_done_off_until_another_is_taken(scene):
    with scene.open_rollout([]) as live:
        live.write_ports({"belt.run": True})
        with pytest.raises(bt.BotrailError, match="is running; stop it"):
            live.write_ports({"belt.advance": 1.0, "lamp": True})
        assert [live.port(name) for name in ("belt.done", "plc.refused", "lamp")] == [False, True, True]
        live.write_ports({"belt.advance": 0.5, "belt.run": False})
        live.tick(50)
        assert [live.port("belt.done"), live.port("plc.refused"), crate(live)] == [True, False, pytest.approx(0.5)]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("eye", True, "is an input"),
        ("belt.rn", True, "did you mean"),
        ("belt.run", 2, "True or False"),
        ("belt.speed", float("nan"), "finite"),
        ("belt.override", 50, "from 0 to 1"),
        ("belt.advance", -1, "from 0"),
        ("door.move_to", 0.1, "belongs to the program 'main'"),
    ],
)
def test_a_write_that_can_never_be_right_changes_nothing(scene, name, value, message):
    write(scene, ([seq.move_to("door", "open")], seq.device_done("door")))
    with scene.open_rollout(["main"]) as live:
        with pytest.raises(bt.BotrailError, match=message):
            live.write_ports({"lamp": True, name: value})
        assert not live.port("lamp")


def test_a_program_shows_its_outputs_and_gives_them_up_when_it_ends(scene):
    write(scene, ([seq.start("belt"), seq.move_to("door", "open")], seq.device_done("door")))
    with scene.open_rollout(["main"]) as live:
        assert live.port("door.move_to.open")
        live.write_ports({"door.override": 0.5})
        live.tick(100)
        assert live.port("belt.run")
        live.write_ports({"belt.run": False})
        assert not live.signal("belt")


def test_a_snapshot_has_what_was_written(scene, any_physics):
    with scene.open_rollout([], physics=any_physics) as live:
        live.write_ports({"door.move_to": 0.3})
        snapshot = live.snapshot()
        live.write_ports({"door.move_to": 0.1, "door.move_to.open": True})
        live.restore(snapshot)
        assert (live.port("door.move_to"), live.port("door.move_to.open")) == (0.3, False)
        live.write_ports({"door.move_to.open": True})
        live.tick(50)
        assert live.port("door/open")


def test_a_robot_with_no_program_runs_jobs_by_number_and_grasps(tmp_path):
    scene = gantry(tmp_path)
    (robot,) = scene.robot_names
    scene.add_box("part", (0.04, 0.04, 0.04), (0, 0, 0.43))
    scene.add_segment("right", {"x": 0.5, "z": 0.5})
    scene.number_jobs({5: "right", 6: seq.attach("part")})
    with scene.open_rollout([]) as live:
        with pytest.raises(bt.BotrailError, match="job is 0"):
            live.write_ports({f"{robot}.start": True})
        live.write_ports({f"{robot}.start": False})
        live.write_ports({f"{robot}.start": True, f"{robot}.job": 5, f"{robot}.grasp": True})
        assert (live.port(f"{robot}.busy"), live.port(f"{robot}.done")) == (True, False)
        live.tick(300)
        assert (live.port(f"{robot}.busy"), live.port(f"{robot}.done")) == (False, True)
        assert live.object_pose("part")[0][0] == pytest.approx(0.5)


def test_the_json_protocol_takes_the_names_of_the_io_list(scene, serve):
    with closing(Client(serve(modbus=None, stepped=True).address)) as client:
        for _ in range(2):
            client.result("set_signal", name="belt.advance", value=0.3)
            client.result("step", ticks=30)
        names = [row["name"] for row in scene.io_list(every_port=True)]
        found = client.result("get_signals", names=names)
        assert [found[name] for name in ("eye", "belt.done", "belt.advance", "plc.time")] == [True, True, 0.3, 600]
        assert "did you mean 'belt.run'" in client.ask("set_signal", name="belt.rn", value=True)["error"]
