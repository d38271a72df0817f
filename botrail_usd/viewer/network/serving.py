"""The server, which only this machine can reach, and only from the studio's own page.

Viser serves the 3D view at `/index.html`. The studio's page is at `/`, and its channel at `/workbench`.
"""

import io
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, NamedTuple

from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.extras import install_hint
from botrail_usd.viewer.network.channel import Channel

if TYPE_CHECKING:
    from viser import ViserServer
    from websockets.asyncio.server import ServerConnection
    from websockets.http11 import Request, Response

HOST = "127.0.0.1"
_LAST_PORT = 65535
_CHANNEL_PATH = "/workbench"
_LOOPBACK_NAMES = (HOST, "localhost")
_STARTING = threading.Lock()


class Site(NamedTuple):
    """What is served beside the 3D view."""

    page: str
    channel: Channel


def require_viser() -> None:
    try:
        import viser  # noqa: F401
    except ImportError:
        raise BotrailError(f"the studio and its pages need viser: {install_hint('studio')}") from None


def start_server(port: int, site: Site | None = None) -> "ViserServer":
    """On `port` or, if that is taken, the next free one; 0 leaves the choice to the system."""
    if values.whole("studio: port", port) > _LAST_PORT:
        raise BotrailError(f"studio: port must be at most {_LAST_PORT}, not {port}")
    require_viser()
    from viser import ViserServer

    # It prints a banner even when told not to.
    with _STARTING, redirect_stdout(io.StringIO()), _routing(site) as routed:
        server = ViserServer(HOST, int(port), label="botrail studio", verbose=False)
    if not routed.is_set():
        stop_server(server)
        raise BotrailError("this version of viser cannot be kept from pages of other origins; install viser 1.1")
    # Sharing would tunnel the cell through a public host.
    server.gui.configure_theme(show_logo=False, show_share_button=False, brand_color=(37, 99, 180))
    return server


def stop_server(server: "ViserServer") -> None:
    with redirect_stdout(io.StringIO()):
        server.stop()


@contextmanager
def _routing(site: Site | None) -> Iterator[threading.Event]:
    """Viser has no hook for requests, so the function with which it starts its server is wrapped for that one call."""
    import websockets.asyncio.server as sockets

    serve: Any = sockets.serve
    routed = threading.Event()

    def routing_serve(handler: Callable[[Any], Awaitable[None]], *arguments: Any, **options: Any) -> Any:
        if not handler.__module__.startswith("viser."):
            return serve(handler, *arguments, **options)
        router = _Router(site, handler, options["process_request"])
        routed.set()
        return serve(router.connect, *arguments, **options | {"process_request": router.answer})

    setattr(sockets, "serve", routing_serve)  # noqa: B010  # mypy lets no class be replaced.
    try:
        yield routed
    finally:
        setattr(sockets, "serve", serve)  # noqa: B010


class _Router(NamedTuple):
    site: Site | None
    connect_viser: Callable[["ServerConnection"], Awaitable[None]]
    answer_viser: Callable[["ServerConnection", "Request"], "Response | None"]

    def answer(self, connection: "ServerConnection", request: "Request") -> "Response | None":
        """None lets a websocket open."""
        # First in every case, since it also keeps plain requests out of the log.
        response = self.answer_viser(connection, request)
        if self.site is None or not _is_from_own_page(request):
            return connection.respond(HTTPStatus.FORBIDDEN, "The studio answers only its own page.\n")
        if response and request.path.partition("?")[0] == "/":
            response = connection.respond(HTTPStatus.OK, self.site.page)
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = "text/html; charset=utf-8"
        if response:
            response.headers["Content-Security-Policy"] = "frame-ancestors 'self'"
        return response

    async def connect(self, connection: "ServerConnection") -> None:
        if self.site and connection.request and connection.request.path == _CHANNEL_PATH:
            await self.site.channel.serve(connection)
        else:
            await self.connect_viser(connection)


def _is_from_own_page(request: "Request") -> bool:
    """A browser names the origin of the page that connects. A program that is no browser names none.

    The host's name is checked too, since a foreign site can have its own name resolve to this machine.
    """
    hosts = request.headers.get_all("Host")
    if len(hosts) != 1 or hosts[0].partition(":")[0] not in _LOOPBACK_NAMES:
        return False
    return all(origin == f"http://{hosts[0]}" for origin in request.headers.get_all("Origin"))
