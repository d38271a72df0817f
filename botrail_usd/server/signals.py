"""The `signals` plugin."""

from botrail_usd.api.live import LiveRollout
from botrail_usd.api.plugins.plugin import Plugin
from botrail_usd.cell import values


class Signals(Plugin):
    """Lets a client write lanes before a tick, and read them after it."""

    endpoints = ("get_signals", "set_signal", "force_signal")

    def io_handler(self, live: LiveRollout) -> None:
        for message in live.messages(self):
            if message.endpoint == "get_signals":
                continue
            with message:
                message.expect("name", "value")
                write = live.set_signal if message.endpoint == "set_signal" else live.force_signal
                write(values.name(f"{message.endpoint}: name", message.data["name"]), message.data["value"])
                message.reply()

    def responses_handler(self, live: LiveRollout) -> None:
        for message in live.messages(self):
            if message.endpoint == "get_signals":
                with message:
                    message.expect(optional=("names",))
                    names = values.names("get_signals: names", message.data.get("names", live.signal_names))
                    message.reply({name: live.signal(name) for name in names})
