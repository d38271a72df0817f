"""The viser server, which only this machine can reach."""

import io
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from botrail_usd.cell import values
from botrail_usd.errors import BotrailError

if TYPE_CHECKING:
    from viser import ViserServer

HOST = "127.0.0.1"
_LAST_PORT = 65535


def require_viser() -> None:
    try:
        import viser  # noqa: F401
    except ImportError:
        raise BotrailError(
            "the studio and its pages need viser: pip install viser (the extra botrail-usd[studio])"
        ) from None


def start_server(port: int) -> "ViserServer":
    """On `port` or, if that is taken, the next free one; 0 leaves the choice to the system."""
    if values.whole("studio: port", port) > _LAST_PORT:
        raise BotrailError(f"studio: port must be at most {_LAST_PORT}, not {port}")
    require_viser()
    from viser import ViserServer

    # It prints a banner even when told not to.
    with redirect_stdout(io.StringIO()):
        server = ViserServer(HOST, int(port), label="botrail studio", verbose=False)
    # Sharing would tunnel the cell through a public host.
    server.gui.configure_theme(show_logo=False, show_share_button=False, brand_color=(37, 99, 180))
    return server


def stop_server(server: "ViserServer") -> None:
    with redirect_stdout(io.StringIO()):
        server.stop()
