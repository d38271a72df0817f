"""A served cell and a bare Modbus master, on loopback."""

import socket
import struct
import time

import botrail_usd as bt

READS = {"coil": 1, "discrete input": 2, "holding register": 3, "input register": 4}
FORMATS = {"UINT": ">H", "UDINT": ">I", "REAL": ">f"}


def small_cell():
    """The crate is in the eye's beam from 0.5 m to 0.6 m. The door takes 0.5 s to open."""
    scene = bt.Scene()
    scene.add_box("crate", (0.1, 0.1, 0.1), (0, 0, 0.05))
    scene.add_conveyor("belt", (4, 0, 0.1), (9, 0.4, 0.2), (1.0, 0, 0), running=False)
    scene.add_beam_sensor("eye", (0.555, -0.3, 0.05), (0.555, 0.3, 0.05))
    scene.add_linear_axis("door", [], (0, 0, 1), 1.0, (0, 0.5), stops={"shut": 0.0, "open": 0.5})
    scene.define_signal("lamp")
    return scene


def eventually(holds, seconds=30):
    end = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < end, "it never came true"
        time.sleep(0.005)


class ModbusFault(Exception):
    pass


class Master:
    """Reads and writes by the names in the I/O list."""

    def __init__(self, scene, address):
        self.points = {row["name"]: row for row in scene.io_list(every_port=True)}
        self.socket = socket.create_connection(address, timeout=60)
        self._replies = self.socket.makefile("rb")

    def ask(self, request):
        self.socket.sendall(struct.pack(">HHHB", 7, 0, len(request) + 1, 1) + request)
        return self.reply()

    def reply(self):
        """None once the server has hung up."""
        try:
            header = self._replies.read(7)
        except ConnectionResetError:
            return None
        if not header:
            return None
        reply = self._replies.read(struct.unpack(">HHHB", header)[2] - 1)
        if reply[0] & 0x80:
            raise ModbusFault(reply[1])
        return reply

    def read(self, name):
        point = self.points[name]
        layout = FORMATS.get(point["data_type"])
        count = struct.calcsize(layout) // 2 if layout else 1
        data = self.ask(struct.pack(">BHH", READS[point["table"]], point["address"], count))[2:]
        return struct.unpack(layout, data)[0] if layout else bool(data[0])

    def write(self, name, value):
        point = self.points[name]
        if point["data_type"] == "BOOL":
            return self.ask(struct.pack(">BHH", 5, point["address"], 0xFF00 * value))
        data = struct.pack(FORMATS[point["data_type"]], value)
        return self.ask(struct.pack(">BHHB", 16, point["address"], len(data) // 2, len(data)) + data)

    def scan(self, count=1):
        for _ in range(count):
            level = not self.read("plc.sync")
            self.write("plc.sync", level)
            while self.read("plc.synced") != level:
                pass

    def close(self):
        self._replies.close()
        self.socket.close()
