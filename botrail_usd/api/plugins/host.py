"""Calls the plugins' hooks around each tick."""

import weakref
from collections.abc import Sequence
from itertools import product
from typing import Protocol

from botrail_usd.api.plugins.message import Message
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, PluginError
from botrail_usd.sequencer.hooks import TickHook
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.rollout import Rollout


class Listener(Protocol):
    """What the host needs of a `Plugin`, besides its hooks."""

    @property
    def endpoints(self) -> tuple[str, ...]: ...


class PluginHost(TickHook):
    """The tick hook that runs a rollout's plugins. `inbox` has the messages of this tick."""

    def __init__(self, live: object, rollout: Rollout, plugins: Sequence[tuple[str, Listener]]) -> None:
        """`live` is what each hook is given. Each plugin comes with the name that messages call it by."""
        # Weak, since a live rollout frees its engine when the last reference to it goes.
        self._live = weakref.ref(live)
        self._rollout = rollout
        self.plugins = plugins
        self.inbox: Sequence[Message] = ()

    def messages(self, plugin: Listener) -> list[Message]:
        if not self.inbox:
            return []
        endpoints = values.names("endpoints", plugin.endpoints)
        return [message for message in self.inbox if message.endpoint in endpoints]

    def refuse_in_hook(self, what: str) -> None:
        if self._rollout.events_seen_by_hook is not None:
            raise BotrailError(f"a plugin's hook cannot {what} the rollout that is calling it")

    def before_tick(self, plant: Plant) -> None:
        self._call("io_handler", "on_before_physics")

    def after_tick(self, plant: Plant) -> None:
        self._call("on_after_physics", "responses_handler")

    def exchange(self) -> None:
        """Has the inbox answered while time stands still."""
        self._call("io_handler", "responses_handler")

    def _call(self, *hooks: str) -> None:
        live = self._live()
        rollout = self._rollout
        for hook, (place, (name, plugin)) in product(hooks, enumerate(self.plugins)):
            rollout.events_seen_by_hook = rollout.python.enter_hook((hook, place))
            try:
                getattr(plugin, hook)(live)
            except Exception as error:
                where = f"plugin {name!r} failed in {hook} {rollout.clock.when}"
                raise PluginError(f"{where}: {type(error).__name__}: {error}") from error
            finally:
                rollout.events_seen_by_hook = None
