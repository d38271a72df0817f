"""The base class of plugins."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from botrail_usd.api.live import LiveRollout


class Plugin:
    """The base class for your own code that runs in every tick, of bakes and of live rollouts alike.

    Override the hooks that you need, and pass an instance in `plugins=`. In each tick the hooks run in this order:
    `io_handler`, `on_before_physics`, `on_after_physics`, `responses_handler`.

    Attributes:
        endpoints: The names of the requests that the plugin answers under `botrail-usd serve`; by default none.
            `live.messages(self)` gives the requests that have arrived.
    """

    endpoints: tuple[str, ...] = ()

    def io_handler(self, live: "LiveRollout") -> None:
        """Runs first in each tick. Act on clients' messages here.

        Args:
            live: The running cell.
        """

    def on_before_physics(self, live: "LiveRollout") -> None:
        """Runs in each tick before anything moves. Give the movers their inputs here; each tick starts them at zero.

        Args:
            live: The running cell. `live.t` is the time at the start of the tick.
        """

    def on_after_physics(self, live: "LiveRollout") -> None:
        """Runs in each tick after everything has moved, and the sensors and programs have been updated.

        Args:
            live: The running cell. `live.t` is the time at the end of the tick.
        """

    def responses_handler(self, live: "LiveRollout") -> None:
        """Runs last in each tick. Answer messages here if the answer depends on what happened in the tick.

        Args:
            live: The running cell.
        """
