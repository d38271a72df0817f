"""The `signals` plugin."""

from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.api.plugins.plugin import Plugin
from botrail_usd.cell import values


class Signals(Plugin):
    """Lets a client write lanes and outputs before a tick, and read any port after it."""

    endpoints = ("get_signals", "set_signal", "force_signal")

    def io_handler(self, live: LiveRollout) -> None:
        for message in live.messages(self):
            if message.endpoint == "get_signals":
                continue
            with message:
                message.expect("name", "value")
                name = values.name(f"{message.endpoint}: name", message.data["name"])
                value = message.data["value"]
                if message.endpoint == "force_signal":
                    live.force_signal(name, value)
                elif _is_port(live, name):
                    # A message is a command, also if it says what the last one did.
                    live.write_ports({name: value}, repeats=True)
                else:
                    live.set_signal(name, value)
                message.reply()

    def responses_handler(self, live: LiveRollout) -> None:
        for message in live.messages(self):
            if message.endpoint == "get_signals":
                with message:
                    message.expect(optional=("names",))
                    names = values.names("get_signals: names", message.data.get("names", live.signal_names))
                    message.reply(
                        {name: live.port(name) if _is_port(live, name) else live.signal(name) for name in names}
                    )


def _is_port(live: LiveRollout, name: str) -> bool:
    """Whether the name is no lane's, and either is a port's or begins like one, so that a slip gets the right hint."""
    cell = parts_of(live).rollout.plant.world.cell
    if name in cell.lanes:
        return False
    equipment = (name[:place] for place, letter in enumerate(name) if letter == ".")
    return any(each in cell.devices or each in cell.robots or each == "plc" for each in equipment)
