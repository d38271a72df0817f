import signal
import socket
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from serving import Client

import botrail_usd as bt
from botrail_usd.server.server import Server


class Sloppy(bt.Plugin):
    endpoints = ("forget", "twice", "late", "crash")

    def io_handler(self, live):
        for message in live.messages(self):
            if message.endpoint == "twice":
                message.reply(np.arange(2))
                message.reply("again")
            if message.endpoint == "crash":
                raise KeyError("oops")

    def responses_handler(self, live):
        for message in live.messages(self):
            if message.endpoint != "forget":
                message.reply("late")


def test_each_message_gets_one_reply_in_order(serve, stepped):
    client = serve(stepped, [Sloppy()]).connect()
    endpoints = ["late", "twice", "forget", "twise", "status"] * 30
    for number, endpoint in enumerate(endpoints):
        client.send(endpoint, id=number)
    client.socket.shutdown(socket.SHUT_WR)
    replies = list(iter(client.read, None))
    assert [reply["id"] for reply in replies] == list(range(len(endpoints)))
    late, twice, forgotten, unknown, status = replies[-5:]
    assert (late["result"], twice["result"]) == ("late", [0, 1])
    assert "plugin 'Sloppy' gave no reply" in forgotten["error"]
    assert "did you mean 'twice'" in unknown["error"]
    assert status["result"]["endpoints"] == ["status", "step", *Sloppy.endpoints]
    assert (status["t"] == 0) == stepped


def test_a_plugins_exception_is_the_last_reply(serve, stepped):
    server = serve(stepped, [Sloppy()])
    client = server.connect()
    assert "plugin 'Sloppy' failed in io_handler" in client.ask("crash")["error"]
    assert client.read() is None
    assert isinstance(server.ended.exception(60).__cause__, KeyError)


def test_a_controller_runs_the_program_by_its_signals(serve, stepped):
    client = serve(stepped).connect()
    assert client.result("get_signals") == {"go": False}
    assert client.result("status")["steps"] == {"main": "s0"}
    client.result("set_signal", name="go", value=True)
    assert client.ask("step")["ok"] == stepped
    assert client.result("status")["finished"]
    client.result("force_signal", name="go", value=False)
    assert client.result("get_signals", names=["go"]) == {"go": False}


def test_manual_move_holds_an_input(serve):
    client = serve(True).connect()

    def x_after(ticks):
        client.result("step", ticks=ticks)
        return client.result("get_pose", name="crate")["position"][0]

    assert not client.ask("move", name="crate", input=[1, 0, 0, 0, 0, 0])["ok"]
    client.result("add_mover", name="crate", law="velocity", max_velocities=[2, 2, 2, 1, 1, 1])
    client.result("move", name="crate", input=[0.5, 0, 0, 0, 0, 0])
    assert x_after(50) == pytest.approx(0.5)
    client.result("move", name="crate", input=[-1, 0, 0, 0, 0, 0], ticks=10)
    assert x_after(50) == pytest.approx(0.3)
    client.result("move", name="crate", input=[1, 0, 0, 0, 0, 0])
    client.result("remove_mover", name="crate")
    assert x_after(50) == pytest.approx(0.3)


def test_no_value_in_any_field_stops_the_cell(serve):
    client = serve(True).connect()
    mover = {"name": "crate", "law": "velocity", "max_velocities": [1] * 6}
    glider = {"name": "crate", "law": "acceleration", "max_accelerations": [1] * 6, "drag": [1] * 6}
    proper = [
        ("add_mover", mover),
        ("add_mover", glider),
        ("move", {"name": "crate", "input": [0] * 6, "ticks": 1}),
        ("get_pose", {"name": "crate"}),
        ("remove_mover", {"name": "crate"}),
        ("get_signals", {"names": ["go"]}),
        ("set_signal", {"name": "go", "value": False}),
        ("force_signal", {"name": "go", "value": False}),
        ("step", {"ticks": 1}),
    ]
    for endpoint, fields in proper:
        for key in [*fields, "unheard_of"]:
            for bad in ("\ud800", "", -1.5, 10**400, {"a": 1}, [[1], 2], [None] * 6):
                assert not client.ask(endpoint, **fields | {key: bad})["ok"], (endpoint, key, bad)
    assert "missing" in client.ask("set_signal", name="go")["error"]
    assert "10000 at most" in client.ask("step", ticks=10_001)["error"]
    assert client.ask("step")["t"] == 0.01


def test_a_taken_endpoint_or_port_is_refused(scene, serve):
    with pytest.raises(bt.BotrailError, match="'forget' belongs to plugin 'Sloppy'"):
        serve(True, [Sloppy(), Sloppy()])
    host, port = serve(True).address
    assert host == "127.0.0.1"
    with pytest.raises(bt.BotrailError, match=f"cannot listen on {host}:{port}"):
        Server(scene.open_rollout([]), port, stepped=True)


def test_the_command_serves_without_a_cap_until_ctrl_c(scene, tmp_path):
    scene.save(tmp_path / "cell.usda")
    command = [sys.executable, "-c", "from botrail_usd.cli.main import main; main()", "serve", tmp_path / "cell.usda"]
    options = ["--stepped", "--plugins", "signals,manual_move"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            host, port = process.stdout.readline().split()[-1].split(":")
            with closing(Client((host, int(port)))) as client:
                assert client.result("status")["endpoints"][2] == "get_signals"
                client.result("step", ticks=10_000)
                assert client.result("step", ticks=2_100)["steps"] == {"main": "s0"}
                process.send_signal(signal.SIGINT)
                assert client.read() is None
            assert process.wait(60) == 0
            assert process.stdout.read() == "Stopped at t = 121.00 s\n"
        finally:
            process.kill()
