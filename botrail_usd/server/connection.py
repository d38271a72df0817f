"""One client. Nothing here blocks, and neither buffer grows without bound."""

import selectors
import socket
import time

from botrail_usd.server.protocol import Request, is_http, parse, refusal

MAX_LINE_BYTES = 65_536
MAX_UNREAD_BYTES = 1_048_576
# For the rest of a line to come, or for a client to take any of its replies.
PATIENCE_SECONDS = 10.0


class Connection:
    def __init__(self, peer: socket.socket) -> None:
        peer.setblocking(False)
        self.socket = peer
        self.closed = False
        self._received, self._unsent = bytearray(), bytearray()
        self._listening = True
        self._line_began: float | None = None
        self._last_sent = time.monotonic()

    @property
    def events(self) -> int:
        """What to wait for. A full buffer is not read into, which slows a client that sends too fast."""
        has_room = self._listening and len(self._received) <= MAX_LINE_BYTES
        return (selectors.EVENT_READ if has_room else 0) | (selectors.EVENT_WRITE if self._unsent else 0)

    @property
    def has_line(self) -> bool:
        return b"\n" in self._received

    def receive(self) -> None:
        try:
            chunk = self.socket.recv(MAX_LINE_BYTES + 1 - len(self._received))
        except BlockingIOError:
            return
        except OSError:
            self.close()
            return
        self._received += chunk
        self._listening = bool(chunk)

    def take(self, most: int) -> list[Request]:
        """The next requests, each of which must be given to `send` before the next `flush`."""
        requests: list[Request] = []
        while self._received and len(requests) < most and (request := self._next()):
            requests.append(request)
        return requests

    def send(self, request: Request, t: float) -> None:
        if not self._unsent:
            self._last_sent = time.monotonic()
        if len(self._unsent) > MAX_UNREAD_BYTES:
            self.flush()
        if len(self._unsent) > MAX_UNREAD_BYTES:
            self.close()
        if not self.closed:
            self._unsent += request.reply_line(t)

    def flush(self) -> None:
        if not self._unsent:
            return
        try:
            del self._unsent[: self.socket.send(self._unsent)]
            self._last_sent = time.monotonic()
        except BlockingIOError:
            if time.monotonic() - self._last_sent > PATIENCE_SECONDS:
                self.close()
        except OSError:
            self.close()

    def close_if_done(self) -> None:
        if not (self._listening or self._received or self._unsent):
            self.close()

    def close(self) -> None:
        self.closed, self._listening = True, False
        self._received.clear()
        self._unsent.clear()
        self.socket.close()

    def _next(self) -> Request | None:
        end = self._received.find(b"\n")
        if end < 0:
            return self._unfinished()
        line, self._line_began = bytes(self._received[:end]), None
        del self._received[: end + 1]
        # Any web page can post to loopback, and the lines of its body would be taken for messages.
        return self._hang_up("this server speaks JSON lines, not HTTP") if is_http(line) else parse(line)

    def _unfinished(self) -> Request | None:
        if len(self._received) > MAX_LINE_BYTES:
            return self._hang_up(f"a message must not be longer than {MAX_LINE_BYTES} bytes")
        if not self._listening:
            return self._hang_up("the last message is half sent: it must end with a newline")
        if self._line_began is None:
            self._line_began = time.monotonic()
        elif time.monotonic() - self._line_began > PATIENCE_SECONDS:
            return self._hang_up(f"a message is half sent: its newline did not come in {PATIENCE_SECONDS:g} s")
        return None

    def _hang_up(self, reason: str) -> Request:
        self._listening = False
        self._received.clear()
        return refusal(reason)
