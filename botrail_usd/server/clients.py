"""The listening socket, and all who are connected to it."""

import errno
import os
import selectors
import socket
from contextlib import suppress

from botrail_usd.errors import BotrailError
from botrail_usd.server.connection import Connection
from botrail_usd.server.protocol import refusal

HOST = "127.0.0.1"
MAX_CLIENTS = 16


def listen(host: str, port: int) -> socket.socket:
    if isinstance(port, bool) or not isinstance(port, int) or not 0 <= port <= 65_535:
        raise BotrailError(f"the port must be from 0 to 65535, not {port!r}")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cure = (
            "port 0 picks a free one"
            if number in (errno.EADDRINUSE, errno.EACCES)
            else "give one of this machine's addresses"
        )
        raise BotrailError(
            f"cannot listen on {host}:{port}: {os.strerror(number) if number > 0 else 'no such host'}; {cure}"
        ) from error


class Clients:
    def __init__(self, port: int, host: str = HOST) -> None:
        self._listener = listen(host, port)
        self._listener.setblocking(False)
        self.address: tuple[str, int] = self._listener.getsockname()[:2]
        self.connections: list[Connection] = []

    @property
    def sockets(self) -> dict[socket.socket, int]:
        """Each socket, with the events for which `poll` would wait."""
        waiting = {connection.socket: connection.events for connection in self.connections if connection.events}
        return {self._listener: selectors.EVENT_READ, **waiting}

    def poll(self, timeout: float, t: float) -> None:
        """Waits until there is something to do, and does it. `t` is the cell's time, for those who are turned away."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            for connection in self.connections:
                if connection.events:
                    selector.register(connection.socket, connection.events, connection)
            ready = selector.select(timeout)
        for key, events in ready:
            if key.data is not None and events & selectors.EVENT_READ:
                key.data.receive()
        self.flush()
        if any(key.data is None for key, _ in ready):
            self._accept(t)

    def flush(self) -> None:
        for connection in self.connections:
            connection.flush()
            connection.close_if_done()
        self.connections = [connection for connection in self.connections if not connection.closed]

    def close(self) -> None:
        self.flush()
        for connection in self.connections:
            connection.close()
        self._listener.close()

    def _accept(self, t: float) -> None:
        # A client may be gone again before it is accepted.
        with suppress(OSError):
            peer, _ = self._listener.accept()
            connection = Connection(peer)
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if len(self.connections) < MAX_CLIENTS:
                self.connections.append(connection)
                return
            connection.send(refusal(f"the server has {MAX_CLIENTS} clients already"), t)
            connection.flush()
            connection.close()
