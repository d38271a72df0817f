"""The Modbus server, and through it the image, the pulses and the watchdog."""

import random
import socket
import struct
import threading
import time
from contextlib import suppress

import pytest
from builders import write
from plc_clients import ModbusFault, eventually

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.server.served import _warn_of_the_host


def crate(served):
    served.stop()
    return served.timeline.object_pose("crate", 1e9)[0][0]


def test_in_lock_step_each_change_of_sync_is_one_scan(serve):
    served = serve(stepped=True)
    master = served.master()
    master.write("belt.speed", 0.3)
    master.write("belt.run", True)
    master.write("plc.sync", False)
    assert (master.read("belt.run"), master.read("belt"), master.read("plc.time")) == (True, False, 0)
    master.scan(20)
    assert (master.read("belt"), master.read("plc.time")) == (True, 200)
    assert crate(served) == pytest.approx(0.06, abs=1e-12)
    assert served.verdict.ok


def test_a_master_runs_the_belt_in_real_time(scene, serve, any_physics):
    scene.add_box("bed", (9, 0.4, 0.1), (4, 0, -0.05))
    scene.set_part("bed", category="conveyor")
    master = serve(physics=any_physics).master()
    assert not master.read("eye")
    master.write("belt.run", True)
    eventually(lambda: master.read("eye"))


def test_a_pulse_is_held_for_each_client_until_it_has_read_it(serve):
    served = serve(stepped=True)
    master, panel = served.master(), served.master()
    assert not (master.read("eye") or panel.read("eye"))
    master.write("belt.run", True)
    master.scan(80)
    assert [panel.read("eye") for _ in range(3)] == [True, False, False]
    assert [master.read("eye") for _ in range(3)] == [True, False, False]
    assert not served.master().read("eye")


def test_pulses_that_come_too_fast_are_reported(scene, serve, caplog):
    loop = scene.sequence("blink").repeat(5)
    loop.step("wait", [], seq.elapsed(0.02))
    loop.step("flash", [seq.set_signal("lamp"), seq.set_signal("lamp", False)])
    served = serve(stepped=True)
    master = served.master()
    master.read("lamp")
    master.scan(12)
    assert [master.read("lamp") for _ in range(3)] == [True, False, False]
    served.stop()
    assert served.verdict.failures == ["timing: a client missed 4 pulses of 'lamp'; have it read faster"]
    assert "missed 4 of the pulses of 'lamp'" in caplog.text


def test_an_old_done_is_not_shown_after_a_new_command(serve):
    master = serve(stepped=True).master()
    master.write("door.move_to", 0.02)
    master.scan()
    assert not master.read("door.done")
    master.scan(5)
    master.write("door.move_to.open", True)
    master.scan()
    assert not master.read("door.done")


def test_an_output_pulse_shorter_than_a_scan_gets_a_scan(serve):
    served = serve(dt=0.1)
    master = served.master()
    master.write("belt.run", True)
    master.write("belt.run", False)
    master.scan()
    assert crate(served) >= 0.1 - 1e-9


def test_equal_advances_with_a_zero_between_are_all_made(serve):
    served = serve(stepped=True)
    master = served.master()
    for _ in range(3):
        master.write("belt.advance", 0.0)
        master.write("belt.advance", 0.1)
        master.scan(10)
    assert crate(served) == pytest.approx(0.3)


def test_changes_of_sync_that_arrive_together_each_get_a_scan(serve):
    master = serve(stepped=True).master()
    address = master.points["plc.sync"]["address"]
    master.socket.sendall(
        b"".join(struct.pack(">HHHBBHH", 1, 0, 6, 1, 5, address, 0xFF00 * (n % 2)) for n in range(1, 21))
    )
    for _ in range(20):
        master.reply()
    eventually(lambda: master.read("plc.time") == 200)


def test_the_watchdog_waits_for_the_writes_that_are_still_queued(serve):
    served = serve(watchdog=0.1)
    master = served.master()
    for count in range(40):
        master.write("plc.sync", count % 2 == 0)
    master.write("belt.run", True)
    eventually(lambda: served.t > 1.5)
    assert crate(served) < 0.5


def test_the_watchdog_stops_the_belt_and_holds_the_door_although_a_panel_reads(serve):
    served = serve(watchdog=0.5)
    master, panel = served.master(), served.master()
    panel.write("lamp", True)
    master.write("door.override", 0.1)
    master.write("door.move_to.open", True)
    master.write("belt.run", True)
    eventually(lambda: panel.read("belt"))
    eventually(lambda: not panel.read("belt"))
    assert not panel.read("belt.run")
    since = served.t
    eventually(lambda: served.t > since + 0.2)
    master.write("door.override", 1.0)
    eventually(lambda: master.read("door/open"))
    assert crate(served) == pytest.approx(0.5, abs=0.011)
    (incident,) = served.timeline.incidents
    assert incident.kind == "watchdog"
    assert "stops 'belt', 'door'" in incident.message
    assert not served.verdict.ok


def test_a_plc_that_leaves_an_idle_cell_is_no_incident(serve, caplog):
    served = serve(watchdog=0.1)
    master = served.master()
    master.write("lamp", True)
    master.close()
    eventually(lambda: "nothing was running" in caplog.text)
    assert not served.master().read("lamp")
    served.stop()
    assert served.timeline.ok


def test_a_refused_command_is_an_incident_and_the_cell_runs_on(serve, caplog):
    served = serve(stepped=True)
    master = served.master()
    master.write("belt.run", True)
    master.scan()
    master.scan(3)
    master.write("belt.advance", 1.0)
    master.scan(2)
    assert (master.read("plc.refused"), master.read("belt.done")) == (True, False)
    assert "Incident, refused: the command of 'belt.advance' is refused at t = 0.04 s" in caplog.text
    served.stop()
    assert "is running; stop it" in served.verdict.failures[0]


BAD_REQUESTS = {
    "an unknown function": (bytes([43, 14, 1, 0]), 1),
    "a reply's function": (bytes([0x81, 2]), 1),
    "a short request": (bytes([1, 0]), 3),
    "a long request": (struct.pack(">BHHH", 1, 0, 1, 0), 3),
    "no count": (struct.pack(">BHH", 2, 0, 0), 3),
    "too many": (struct.pack(">BHH", 2, 0, 2001), 3),
    "a read past the end": (struct.pack(">BHH", 2, 65_535, 2), 2),
    "a write past the end": (struct.pack(">BHH", 5, 900, 0xFF00), 2),
    "a coil that is neither on nor off": (struct.pack(">BHH", 5, 0, 0x1234), 3),
    "a wrong count of bytes": (struct.pack(">BHHBB", 15, 0, 1, 2, 1), 3),
    "half of a REAL": (struct.pack(">BHH", 6, 1, 5), 2),
    "no number": (struct.pack(">BHHBf", 16, 0, 2, 4, float("nan")), 3),
    "one good number and one bad": (struct.pack(">BHHBff", 16, 0, 4, 8, 0.5, -1.0), 3),
    "a block with a program's coil": (struct.pack(">BHHBB", 15, 0, 2, 1, 1), 2),
}


def test_a_bad_request_gets_its_exception_and_changes_nothing(scene, serve):
    write(scene, ([seq.move_to("door", "open")], 99.0))
    master = serve(stepped=True).master()
    for name, (request, code) in BAD_REQUESTS.items():
        with pytest.raises(ModbusFault) as fault:
            master.ask(request)
        assert fault.value.args == (code,), name
    master.scan()
    assert (master.read("belt.run"), master.read("belt.speed")) == (False, 1.0)


def test_an_address_between_two_ports_is_zero(scene, serve):
    scene.set_address("belt.run", 30)
    master = serve(stepped=True).master()
    master.ask(struct.pack(">BHHBB", 15, 28, 3, 1, 0b100))
    assert master.ask(struct.pack(">BHH", 1, 28, 3))[2] == 0b100
    with pytest.raises(ModbusFault, match="2"):
        master.ask(struct.pack(">BHH", 5, 29, 0xFF00))


@pytest.mark.parametrize(
    "stream", [b"POST / HTTP/1.1\r\n\r\n", struct.pack(">HHHB", 1, 0, 0, 1), struct.pack(">HHHB", 1, 0, 9999, 1)]
)
def test_what_is_no_modbus_is_disconnected(serve, stream):
    served = serve(stepped=True)
    master = served.master()
    master.socket.sendall(stream)
    assert master.reply() is None
    served.master().scan()


def test_half_a_frame_is_disconnected_after_a_while(serve, monkeypatch):
    monkeypatch.setattr("botrail_usd.server.plc.modbus_server.PATIENCE_SECONDS", 0.1)
    master = serve(stepped=True).master()
    master.socket.sendall(b"\x00\x01\x00")
    assert master.reply() is None


def test_random_requests_are_each_answered(serve):
    rng = random.Random(0)
    master = serve(stepped=True).master()
    for _ in range(1500):
        body = bytes(
            rng.choice([0, 0, 0, 1, 2, 4, 255, rng.randrange(256)])
            for _ in range(rng.choice([4, 4, 6, 9, 11, rng.randrange(30)]))
        )
        with suppress(ModbusFault):
            assert master.ask(bytes([rng.choice([1, 2, 3, 4, 5, 6, 15, 16, 23, rng.randrange(256)])]) + body)


def test_a_flood_and_clients_that_vanish_leave_the_cell_running(serve, monkeypatch):
    monkeypatch.setattr("botrail_usd.server.plc.modbus_server.PATIENCE_SECONDS", 0.5)
    served = serve(watchdog=0)
    master = served.master()
    master.write("belt.run", True)
    flooder = served.master()
    flooder.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)

    def flood():
        with suppress(OSError):
            flooder.socket.sendall(struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 0, 10) * 200_000)

    thread = threading.Thread(target=flood)
    thread.start()
    for _ in range(5):
        gone = served.master()
        gone.socket.sendall(b"\x00\x01\x00\x00\x00\x06\x01")
        gone.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        gone.close()
    master.read("eye")
    eventually(lambda: master.read("plc.time") > 700)
    flooder.socket.shutdown(socket.SHUT_RDWR)
    thread.join()
    assert master.read("belt")


def test_writes_faster_than_the_scan_are_answered_as_busy(serve):
    master = serve(stepped=True).master()
    with pytest.raises(ModbusFault, match="6"):
        for count in range(200):
            master.write("lamp", count % 2 == 0)


def test_the_seventeenth_client_is_disconnected(serve):
    served = serve(stepped=True)
    for _ in range(16):
        served.master().read("eye")
    assert served.master().reply() is None


def test_a_cell_that_runs_late_says_so(scene, caplog):
    class Slow(bt.Plugin):
        def on_after_physics(self, live):
            time.sleep(0.4 * (live.t < 0.015))

    with bt.serve(scene, record=True, duration=0.1, plugins=[Slow()], block=False) as served:
        served.wait()
    assert served.timing.lost_time > 0.1
    assert "The cell runs late" in caplog.text
    assert "use lock step" in served.verdict.failures[0]


def test_an_error_of_the_cell_is_in_the_verdict_or_else_raised(scene):
    write(scene, 5.0)
    with bt.serve(scene, record=True, max_duration=0.05, block=False) as served:
        served.wait()
    assert "timed out" in served.verdict.failures[0]
    with pytest.raises(bt.SequenceTimeout):
        bt.serve(scene, max_duration=0.05, block=False).wait()


def test_servers_listen_on_loopback_and_a_taken_port_is_an_error(scene, serve, caplog):
    served = serve(stepped=True)
    assert (served.address[0], served.modbus_address[0]) == ("127.0.0.1", "127.0.0.1")
    assert "anyone who reaches" not in caplog.text
    for protocol in ("modbus", "opcua"):
        with pytest.raises(bt.BotrailError, match=r"cannot listen on 127\.0\.0\.1"):
            bt.serve(scene, stepped=True, block=False, **{protocol: served.modbus_address[1]})


def test_another_host_is_warned_of(caplog):
    _warn_of_the_host("0.0.0.0")
    assert "anyone who reaches them can drive the cell" in caplog.text
