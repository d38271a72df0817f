"""The base class of plugins."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from botrail_usd.api.live import LiveRollout


class Plugin:
    """Code that runs in every tick, of bakes and live rollouts alike. Override the hooks that you need.

    `endpoints` names the messages that the plugin answers under `botrail-usd serve`; `live.messages(self)` has them.
    """

    endpoints: tuple[str, ...] = ()

    def io_handler(self, live: "LiveRollout") -> None:
        """The first hook of a tick: the place to act on messages."""

    def on_before_physics(self, live: "LiveRollout") -> None:
        """Runs before anything moves, with the movers' inputs at zero. `live.t` is the tick's start."""

    def on_after_physics(self, live: "LiveRollout") -> None:
        """Runs after the sensors and the programs. `live.t` is the tick's end."""

    def responses_handler(self, live: "LiveRollout") -> None:
        """The last hook of a tick: the place to answer messages with what the tick led to."""
