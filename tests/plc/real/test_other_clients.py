"""Clients that share no code with our servers run the indexing line in real time, with its programs off."""

import ctypes
import os
import re
import struct
import subprocess
import time
from ctypes.util import find_library
from pathlib import Path

import pytest
from soft_plc import SoftPlc

import botrail_usd as bt

LINE = Path(__file__).parents[3] / "stages" / "indexing_line.usda"


@pytest.fixture
def scene():
    return bt.Scene.open(LINE)


def assert_same_end(scene, served):
    served.stop()
    run = served.timeline
    bake = scene.simulate_sequences(scene.sequence_names)
    assert run.incidents == []
    for name in scene.obstacle_names:
        assert run.object_pose(name, 1e9)[0] == pytest.approx(bake.object_pose(name, 1e9)[0], abs=1e-6)
    for lane in (name for name in bake.signal_names if bake.signal(name).kind == "sensor"):
        assert len(run.signal(lane).edges) == len(bake.signal(lane).edges)
    assert len(run.signal("exit").rising_edges()) == 6


class LibModbus:
    """Exchanges whole tables, as a PLC's master does."""

    def __init__(self, host, port):
        self.library = ctypes.CDLL(find_library("modbus"))
        self.library.modbus_new_tcp.restype = ctypes.c_void_p
        self.context = ctypes.c_void_p(self.library.modbus_new_tcp(host.encode(), port))
        self.library.modbus_set_response_timeout(self.context, 20, 0)
        assert self.library.modbus_connect(self.context) == 0

    def read(self, addresses):
        count = max(map(bit_of, addresses)) + 1
        bits = (ctypes.c_uint8 * count)()
        assert self.library.modbus_read_input_bits(self.context, 0, count, bits) == count
        return {address: bool(bits[bit_of(address)]) for address in addresses}

    def write(self, outputs):
        coils = {bit_of(address): value for address, value in outputs.items() if "X" in address}
        reals = {int(address[3:]): value for address, value in outputs.items() if "D" in address}
        bits = [coils.get(place, False) for place in range(max(coils) + 1)]
        packed = b"".join(struct.pack(">f", reals.get(place, 0.0)) for place in range(max(reals) + 1))
        words = struct.unpack(f">{len(packed) // 2}H", packed)
        assert self.library.modbus_write_bits(self.context, 0, len(bits), (ctypes.c_uint8 * len(bits))(*bits)) > 0
        assert (
            self.library.modbus_write_registers(self.context, 0, len(words), (ctypes.c_uint16 * len(words))(*words)) > 0
        )

    def close(self):
        self.library.modbus_close(self.context)


def bit_of(address):
    byte, bit = re.findall(r"\d+", address)
    return 8 * int(byte) + int(bit)


def test_the_exported_programs_run_the_line_through_libmodbus(scene, serve, tmp_path):
    scene.export_plcopen(tmp_path / "line.xml")
    plc = SoftPlc(tmp_path / "line.xml")
    served = serve(programs=[], watchdog=20)
    master = LibModbus(*served.modbus_address)
    start = time.monotonic()
    while not plc.has_ended:
        assert time.monotonic() < start + 300
        master.write(plc.scan(time.monotonic() - start, master.read(plc.inputs)))
        time.sleep(0.004)
    master.close()
    assert_same_end(scene, served)
    # Only the times depend on this machine's load.
    comparison = scene.compare_trace(served.export_trace(tmp_path / "trace.csv"), tolerance=300)
    assert comparison.differences == []
    assert len(comparison.edges) > 500


def test_node_opcua_runs_the_line(scene, serve, tmp_path):
    served = serve(programs=[], modbus=None, opcua=0, watchdog=20)
    # node-opcua makes itself a certificate there.
    environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path)}
    subprocess.run(
        ["node", Path(__file__).with_name("indexing_line.js"), served.opcua_url],
        check=True,
        timeout=300,
        env=environment,
    )
    assert_same_end(scene, served)
