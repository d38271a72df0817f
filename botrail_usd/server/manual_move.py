"""The `manual_move` plugin."""

from contextlib import suppress

from botrail_usd.api.live import LiveRollout
from botrail_usd.api.plugins.message import Message
from botrail_usd.api.plugins.plugin import Plugin
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats

_LAW_FIELDS = ("law", "max_velocities", "max_accelerations", "drag")


class ManualMove(Plugin):
    """Lets a client steer movers. An input is written again in every tick, until it is replaced or its time is up."""

    endpoints = ("add_mover", "remove_mover", "move", "get_pose")

    def __init__(self) -> None:
        # By the identity of a mover's input, since one mover can go by several names.
        self._held: dict[int, tuple[str, Floats, float]] = {}

    def io_handler(self, live: LiveRollout) -> None:
        commands = {"add_mover": self._add, "remove_mover": self._remove, "move": self._move}
        for message in live.messages(self):
            if message.endpoint in commands:
                with message:
                    commands[message.endpoint](live, message)
                    message.reply()

    def on_before_physics(self, live: LiveRollout) -> None:
        held, self._held = self._held, {}
        for key, (name, motion, ticks) in held.items():
            if ticks > 0:
                # Another plugin may have made it static, or removed it.
                with suppress(BotrailError):
                    live.motion_input(name)[:] = motion
                    self._held[key] = name, motion, ticks - 1

    def responses_handler(self, live: LiveRollout) -> None:
        for message in live.messages(self):
            if message.endpoint == "get_pose":
                with message:
                    position, quaternion = live.object_pose(_name(message))
                    message.reply({"position": position, "quaternion": quaternion})

    def _add(self, live: LiveRollout, message: Message) -> None:
        name = _name(message, optional=_LAW_FIELDS)
        live.add_mover(name, **{key: value for key, value in message.data.items() if key != "name"})
        live.update()

    def _remove(self, live: LiveRollout, message: Message) -> None:
        name = _name(message)
        self._held.pop(id(live.motion_input(name)), None)
        live.remove_mover(name)
        live.update()

    def _move(self, live: LiveRollout, message: Message) -> None:
        name = _name(message, "input", optional=("ticks",))
        motion = values.vector("move: input", message.data["input"], 6)
        ticks = values.whole("move: ticks", message.data["ticks"]) if "ticks" in message.data else float("inf")
        self._held[id(live.motion_input(name))] = name, motion, ticks


def _name(message: Message, *required: str, optional: tuple[str, ...] = ()) -> str:
    message.expect("name", *required, optional=optional)
    return values.name(f"{message.endpoint}: name", message.data["name"])
