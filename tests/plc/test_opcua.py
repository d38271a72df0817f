"""The OPC UA server. It is slow to start, so one is shared."""

import socket
import struct
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest
from asyncua import sync, ua
from builders import write
from plc_clients import Master, eventually, small_cell
from serving import Client

import botrail_usd as bt
from botrail_usd import seq


@pytest.fixture(scope="module")
def served():
    scene = small_cell()
    scene.add_conveyor("other", (0, 2, 0.1), (1, 0.4, 0.2), (1, 0, 0))
    write(scene, ([seq.start("other")], 1e6))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("botrail_usd.server.plc.opcua_server.PATIENCE_SECONDS", 3.0)
        served = bt.serve(scene, opcua=0, modbus=0, stepped=True, block=False)
    with served:
        served.scene = scene
        yield served


@pytest.fixture
def client(served):
    with sync.Client(served.opcua_url) as client:
        client.port = lambda name: client.get_node(f"ns=2;s={name}")
        yield client


def scan(client, count=1):
    for _ in range(count):
        level = not client.port("plc.sync").read_value()
        client.port("plc.sync").write_value(level)
        while client.port("plc.synced").read_value() != level:
            pass


def test_every_port_can_be_browsed(served, client):
    assert served.opcua_url.startswith("opc.tcp://127.0.0.1:")
    assert client.get_namespace_index("urn:botrail-usd:ports") == 2
    folders = [client.nodes.objects.get_child(f"2:{name}") for name in ("Inputs", "Outputs", "Signals")]
    found = {node.nodeid.Identifier for folder in folders for node in folder.get_children()}
    assert found == {row["name"] for row in served.scene.io_list(every_port=True)}


def test_a_pulse_reaches_a_reader_and_a_slow_subscription(served, client):
    class Handler(list):
        def datachange_notification(self, node, value, data):
            self.append(value)

    changes = Handler()
    client.create_subscription(500, changes).subscribe_data_change(client.port("eye"), queuesize=1)
    assert not client.port("eye").read_value()
    client.port("belt.speed").write_value(5.0)
    client.port("belt.advance").write_value(ua.Variant(1.0, ua.VariantType.Float))
    with closing(Client(served.address)) as stepper:
        stepper.result("step", ticks=22)
    assert [client.port("eye").read_value() for _ in range(2)] == [True, False]
    eventually(lambda: changes == [False, True, False])
    with closing(Master(served.scene, served.modbus_address)) as master:
        assert master.read("belt.speed") == 5.0


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("eye", True, "BadNotWritable"),
        ("other.run", False, "BadNotWritable"),
        ("belt.run", 1, "BadTypeMismatch"),
        ("belt.run", [True], "BadTypeMismatch"),
        ("belt.run", None, "BadTypeMismatch"),
        ("belt.speed", "fast", "BadTypeMismatch"),
        ("belt.speed", True, "BadTypeMismatch"),
        ("belt.override", 7.0, "BadOutOfRange"),
        ("nothing", True, "BadNodeIdUnknown"),
    ],
)
def test_a_bad_write_gets_its_status(client, name, value, error):
    with pytest.raises(getattr(ua.uaerrors, error)):
        client.port(name).write_value(value)
    assert not client.port("belt.run").read_value()


def test_a_client_cannot_change_the_address_space(client):
    with pytest.raises(ua.uaerrors.BadUserAccessDenied):
        client.delete_nodes([client.port("eye")])


HELLO = b"HELF" + struct.pack("<7I", 32, 0, 65_535, 65_535, 0, 0, 0)


@pytest.mark.parametrize(
    "stream",
    [
        b"POST / HTTP/1.1\r\nHost: x\r\n\r\n",
        b"HELF" + struct.pack("<I", 2),
        b"MSGF" + struct.pack("<II", 2**31, 1) + bytes(3_000_000),
        HELLO + b"MSGF" + struct.pack("<I", 48) + bytes(40),
        HELLO * 20_000,
    ],
    ids=["http", "too short", "too long", "no channel", "flood"],
)
def test_what_is_no_opc_ua_is_disconnected_and_the_cell_runs_on(served, client, stream):
    address = urlsplit(served.opcua_url)
    with socket.create_connection((address.hostname, address.port), timeout=30) as peer, suppress(ConnectionError):
        peer.sendall(stream)
        while peer.recv(65_536):
            pass
    scan(client)
