import socket
import struct

import pytest

import botrail_usd as bt
from botrail_usd.server import connection
from botrail_usd.server.clients import MAX_CLIENTS
from botrail_usd.server.connection import MAX_LINE_BYTES, MAX_UNREAD_BYTES

SET_GO = b'{"endpoint": "set_signal", "name": "go", "value": true}'


class Bulky(bt.Plugin):
    endpoints = ("bulk",)

    def io_handler(self, live):
        for message in live.messages(self):
            message.reply("x" * 100_000)


@pytest.fixture
def server(serve, stepped):
    """Whatever the test does, a bystander then finds the cell running, and its signal untouched."""
    server = serve(stepped, ["signals", Bulky()])
    server.bystander = server.connect()
    before = server.bystander.ask("status")["t"]
    yield server
    assert server.bystander.ask("step")["t"] > before
    assert server.bystander.result("get_signals") == {"go": False}


def test_a_malformed_line_gets_an_error_and_the_next_is_served(server):
    client = server.connect()
    lines = [b"", b"{", b"\xff\xfe", b"[]", b"{}", b'{"endpoint": []}', b"[" * 60_000, b"1" * 60_000]
    lines += [b'{"endpoint": "status", "id": %s}' % bad for bad in (b"NaN", b"1e999", b"[]")]
    lines += [b'{"endpoint": "get_signals", "names": %s}' % (b"[" * 500 + b"]" * 500)]
    for line in lines:
        client.socket.sendall(line + b"\n")
        assert client.read()["ok"] is False
    assert client.ask("status", id="next")["id"] == "next"


def test_the_longest_line_is_served_and_a_longer_one_disconnects(server):
    client = server.connect()
    client.socket.sendall(b'{"endpoint": "status"}'.ljust(MAX_LINE_BYTES) + b"\n")
    assert client.read()["ok"]
    client.socket.sendall(SET_GO.ljust(MAX_LINE_BYTES + 1))
    assert "longer than" in client.read()["error"]
    assert client.read() is None


def test_a_message_may_come_in_pieces(server):
    client = server.connect()
    client.socket.sendall(b'{"endpoint": "sta')
    server.bystander.result("status")
    client.socket.sendall(b'tus"}\r\n')
    assert client.read()["ok"]


@pytest.mark.parametrize("ends", [True, False], ids=["then_ends", "then_stalls"])
def test_a_half_sent_message_is_not_acted_on(server, ends, monkeypatch):
    client = server.connect()
    client.socket.sendall(SET_GO)
    if ends:
        client.socket.shutdown(socket.SHUT_WR)
    else:
        monkeypatch.setattr(connection, "PATIENCE_SECONDS", 0.05)
    assert "half sent" in client.read()["error"]
    assert client.read() is None


def test_the_body_of_an_http_request_is_not_acted_on(server):
    client = server.connect()
    client.socket.sendall(b"POST / HTTP/1.1\r\nContent-Type: text/plain\r\n\r\n" + SET_GO + b"\n")
    assert "not HTTP" in client.read()["error"]
    assert client.read() is None


def test_clients_that_vanish_give_their_places_back(server):
    for _ in range(MAX_CLIENTS + 4):
        client = server.connect()
        client.result("status")
        client.socket.sendall(b'{"endpoint": "bulk"}\n{"endp')
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()


def test_a_client_that_never_reads_is_disconnected_with_its_buffers_bounded(server):
    client = server.connect()
    client.result("status")
    held = server._clients.connections[-1]
    client.socket.sendall(b'{"endpoint": "bulk"}\n' * 1000)
    for _ in range(1000):
        server.bystander.result("status")
        assert len(held._unsent) < MAX_UNREAD_BYTES + 101_000
        if held.closed:
            break
    assert held.closed


def test_one_client_too_many_is_turned_away(server):
    for _ in range(MAX_CLIENTS - 1):
        server.connect().result("status")
    extra = server.connect()
    assert "clients already" in extra.read()["error"]
    assert extra.read() is None
