"""Who may connect to the studio, and what a bad message does."""

import json
from http.client import HTTPConnection

import pytest
from studio_cells import belt_cell
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import botrail_usd as bt


@pytest.fixture(scope="module")
def address():
    with bt.studio(belt_cell(), port=0, block=False) as studio:
        yield studio.url.removeprefix("http://")


def channel(address, **options):
    return connect(f"ws://{address}/workbench", proxy=None, **options)


def next_value(socket, topic):
    return next(each["value"] for each in iter(lambda: json.loads(socket.recv(60)), None) if each["topic"] == topic)


@pytest.mark.parametrize("origin", ["http://other.example", "null", "http://127.0.0.1:1", "http://127.0.0.1"])
def test_another_origin_is_refused(address, origin):
    with pytest.raises(InvalidStatus, match="403"):
        channel(address, origin=origin)


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:9000", 200), ("other.example", 403), ("localhost.example", 403)]
)
def test_only_this_machine_s_own_names_are_served(address, host, status):
    connection = HTTPConnection(address)
    connection.request("GET", "/", headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ({"do": "fly"}, "no command 'fly'"),
        ({"do": "seek", "t": "soon"}, "no float for 't'"),
        ({"do": "seek", "t": float("nan")}, "nan"),
        ({"do": "select", "path": "/Nothing", "frame": True}, "/Nothing"),
        ({"do": "layer", "file": "other.usda"}, "no layer of the stage"),
        ({"do": "incident", "number": 3}, "not in this bake"),
        ({"do": "save"}, "download it instead"),
    ],
)
def test_a_bad_command_gets_its_cause(address, command, cause):
    with channel(address, origin=f"http://{address}") as socket:
        socket.send(json.dumps(command))
        assert cause in next_value(socket, "notice")["text"]


@pytest.mark.parametrize("message", ["{", "3", b"\xff"])
def test_what_is_no_command_closes_that_connection_alone(address, message):
    with channel(address) as socket, pytest.raises(ConnectionClosed, match="a command is a JSON object"):
        socket.send(message)
        next_value(socket, "never")
    with channel(address) as socket:
        assert next_value(socket, "cell")["programs"] == ["feed"]
