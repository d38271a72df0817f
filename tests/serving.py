"""A client of a server that a test has started on loopback."""

import json
import socket


class Client:
    def __init__(self, address):
        self.socket = socket.create_connection(address, timeout=60)
        self._lines = self.socket.makefile("rb")

    def send(self, endpoint, **fields):
        self.socket.sendall(json.dumps({"endpoint": endpoint, **fields}).encode() + b"\n")

    def read(self):
        """The next reply, or None once the server has hung up."""
        try:
            line = self._lines.readline()
        except ConnectionResetError:
            return None
        return json.loads(line) if line else None

    def ask(self, endpoint, **fields):
        self.send(endpoint, **fields)
        return self.read()

    def result(self, endpoint, **fields):
        reply = self.ask(endpoint, **fields)
        assert reply["ok"], reply
        return reply["result"]

    def close(self):
        self._lines.close()
        self.socket.close()
