"""The cell as the client of a PLC's own server, which here is pymodbus's or asyncua's."""

import asyncio
import socket
import threading
from contextlib import closing

import pytest
from asyncua import sync, ua
from builders import write
from plc_clients import Master, eventually
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

import botrail_usd as bt
from botrail_usd import seq


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class ModbusPlc:
    def __init__(self, port):
        self.port = port
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever)
        self.thread.start()
        self.server = asyncio.run_coroutine_threadsafe(self.start(), self.loop).result()

    async def start(self):
        bits, words = (
            [[SimData(0, count=32, values=value, datatype=kind)] for _ in "rw"]
            for value, kind in ((False, DataType.BITS), (0, DataType.REGISTERS))
        )
        server = ModbusTcpServer(SimDevice(1, (*bits, *words)), address=("127.0.0.1", self.port))
        await server.serve_forever(background=True)
        return server

    def close(self):
        if self.thread.is_alive():
            asyncio.run_coroutine_threadsafe(self.server.shutdown(), self.loop).result()
            self.loop.call_soon_threadsafe(self.loop.call_later, 0.05, self.loop.stop)
            self.thread.join()
            self.loop.close()


@pytest.fixture
def plc():
    with closing(ModbusPlc(free_port())) as plc:
        yield plc


def tags(tmp_path, *rows):
    (tmp_path / "tags.csv").write_text("\n".join(["Name;Comment;Tag", *(row.replace("=", ";;", 1) for row in rows)]))
    return tmp_path / "tags.csv"


def memory_of(scene, plc):
    """The test plays the PLC's program through a second client."""
    master = Master(scene, ("127.0.0.1", plc.port))
    for name, table, address in (("eye", "coil", 9), ("belt.run", "coil", 3), ("belt.speed", "holding register", 4)):
        master.points[name] |= {"table": table, "address": address}
    return closing(master)


def test_a_modbus_plc_runs_the_belt_is_lost_and_comes_back(scene, serve, plc, tmp_path, caplog):
    table = tags(tmp_path, "eye=coil 9", "belt.run=Coil 3", "belt.speed=holding register 4", "door.done=")
    with memory_of(scene, plc) as memory:
        memory.write("belt.speed", 0.5)
        served = serve(modbus=0, connect=f"modbus://127.0.0.1:{plc.port}", tags=table, watchdog=0.3)
        panel = served.master()
        panel.read("belt")
        memory.write("belt.run", True)
        eventually(lambda: memory.read("eye"))
    plc.close()
    eventually(lambda: not panel.read("belt"))
    with closing(ModbusPlc(plc.port)) as again, memory_of(scene, again) as memory:
        memory.write("belt.speed", float("inf"))
        memory.write("belt.run", True)
        eventually(lambda: panel.read("belt"))
        served.stop()
    assert [incident.kind for incident in served.timeline.incidents] == ["watchdog", "refused"]
    assert "is lost" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["eey=coil 1"], "line 2: no port named 'eey'; did you mean 'eye'"),
        (["eye=40001"], "is no Modbus tag"),
        (["eye=discrete input 1"], "no client can write"),
        (["belt.speed=coil 1"], "is a REAL"),
        (["eye=coil 1", "belt.run=coil 1"], "line 3: coil 1 is 'eye' too"),
        (["eye=coil 1", "eye=coil 2"], "has the tag 'coil 1' already"),
        (["eye=coil 5000"], "the PLC refuses coil 5000, with Modbus exception 2"),
        (["door.move_to.open=coil 1"], "belongs to the program 'main'"),
        (["eye="], "no row has a tag"),
    ],
)
def test_a_bad_table_is_refused_at_the_start(scene, serve, plc, tmp_path, rows, message):
    write(scene, ([seq.move_to("door", "open")], 99.0))
    with pytest.raises(bt.BotrailError, match=message):
        serve(connect=f"modbus://127.0.0.1:{plc.port}", tags=tags(tmp_path, *rows), stepped=True)


@pytest.mark.parametrize(("scheme", "tag"), [("modbus", "coil 1"), ("opc.tcp", "ns=2;i=1"), ("http", "coil 1")])
def test_a_plc_that_is_not_there_is_an_error(serve, tmp_path, scheme, tag):
    with pytest.raises(bt.BotrailError, match=r"cannot reach the PLC|no PLC's address"):
        serve(connect=f"{scheme}://127.0.0.1:{free_port()}", tags=tags(tmp_path, f'eye="{tag}"'), stepped=True)


def test_an_opc_ua_plc_runs_the_cell_in_lock_step(serve, tmp_path):
    url = f"opc.tcp://127.0.0.1:{free_port()}"
    server = sync.Server()
    server.set_endpoint(url)
    values = {"belt": False, "belt.run": True, "belt.speed": 0.25, "plc.sync": False, "plc.synced": False}
    values["plc.time"] = ua.Variant(0, ua.VariantType.Int32)
    nodes = {
        name: server.nodes.objects.add_variable(f"ns=1;s={name}", f"1:{name}", value) for name, value in values.items()
    }
    for node in nodes.values():
        node.set_writable()
    with server:
        for tag, message in (
            ("ns=1;s=none", "BadNodeIdUnknown"),
            ("ns=1;s=belt.speed", "is not one Boolean"),
            ("eye", "no OPC UA node id"),
        ):
            with pytest.raises(bt.BotrailError, match=message):
                serve(connect=url, tags=tags(tmp_path, f'eye="{tag}"'), stepped=True)
        served = serve(connect=url, tags=tags(tmp_path, *(f'{name}="ns=1;s={name}"' for name in nodes)), stepped=True)
        for level in (True, False, True, False):
            nodes["plc.sync"].write_value(level)
            eventually(lambda level=level: nodes["plc.synced"].read_value() == level)
        assert (nodes["belt"].read_value(), nodes["plc.time"].read_value()) == (True, 40)
        served.stop()
    assert served.timeline.object_pose("crate", 9)[0][0] == pytest.approx(0.01)
