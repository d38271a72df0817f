"""The I/O image: every port as it was after the last scan, and what clients have written since."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from botrail_usd.api.live import LiveRollout, parts_of, ports_of
from botrail_usd.cell import ports, terms
from botrail_usd.cell.wiring.addresses import sound_wires
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.server.notices import Notices
from botrail_usd.server.pacing import ServedTiming

# Each takes a scan, so this is how far behind a client's writes the cell may be.
MAX_WAITING_IMAGES = 100
# The changes of one input that wait for a client. More would keep it in the past.
_MOST_HELD_CHANGES = 3
_NEVER_READ = -1


class TooManyWrites(BotrailError):
    """A client switches an output faster than the cell scans."""


@dataclass(eq=False)
class PlcClient:
    """One client of the image.

    Attributes:
        seen: (ports,): how many changes of each port it has been shown.
        arrival: How many writes the image had taken when it connected.
        has_written: Whether it has written an output.
        has_commanded: Whether one of those was no signal.
    """

    seen: Ints
    arrival: int
    has_written: bool = False
    has_commanded: bool = False


class IoImage:
    """Ports are addressed by their place in `wires`. Nothing here changes while a request is being answered.

    Attributes:
        values: (ports,): the inputs after the last scan, and the outputs as last written.
        is_output: (ports,): which can be written, unless a program owns them.
        is_heard: Whether the controlling client has made a request since this was last reset.
        flashes: The signals that went on and off again, or off and on, within the last scan.
        on_sync: Is called when `plc.sync` is switched.
    """

    def __init__(self, live: LiveRollout, timing: ServedTiming, notices: Notices) -> None:
        self._rollout = parts_of(live).rollout
        self._controller = ports_of(live)
        self._timing = timing
        self._notices = notices
        self.wires = sound_wires(self._rollout.plant.world.cell)
        self.names = [wire.port.name for wire in self.wires]
        self.place_of = {name: place for place, name in enumerate(self.names)}
        self.is_output = np.array([name in self._controller.outputs for name in self.names])
        self.is_heard = False
        self.flashes: list[int] = []
        self.on_sync: Callable[[], None] = lambda: None
        self.values = np.array(self._controller.read(self.names), dtype=np.float64)
        self._scanned = self.values.copy()
        self._is_bit = np.array([wire.data_type == "BOOL" for wire in self.wires])
        self._is_held = np.array([wire.port.type == "DI" or wire.port.is_signal for wire in self.wires])
        self._is_held[[self.place_of[ports.SYNCED.name], self.place_of[ports.REFUSED.name]]] = False
        self._is_written = np.zeros(len(self.wires), dtype=np.bool_)
        self._changes = np.zeros(len(self.wires), dtype=np.int64)
        self._signal_edges = self._read_signal_edges()
        self._inputs_of: dict[str, list[int]] = {}
        for place in np.flatnonzero(self._is_held).tolist():
            self._inputs_of.setdefault(self.wires[place].port.equipment or self.names[place], []).append(place)
        self._find_owned()
        self._waiting: deque[dict[str, float]] = deque()
        self._writers: set[PlcClient] = set()
        self._writes = 0
        self._is_commanded = False

    @property
    def has_been_written(self) -> bool:
        return bool(self._writes)

    @property
    def has_waiting_writes(self) -> bool:
        return bool(self._waiting)

    @property
    def is_sync_waiting(self) -> bool:
        return any(ports.SYNC.name in image for image in self._waiting)

    def connect(self, earlier: PlcClient | None = None) -> PlcClient:
        """The new client is shown the pulses that wait for an `earlier` one."""
        seen = earlier.seen if earlier else np.full(len(self.wires), _NEVER_READ, dtype=np.int64)
        return PlcClient(seen, self._writes)

    def hear(self, client: PlcClient) -> None:
        """A panel must not stand in for a PLC that has failed. A client that comes after the last write may."""
        is_the_plc = client.has_commanded if self._is_commanded else client.has_written
        self.is_heard |= is_the_plc or client.arrival == self._writes

    def read(self, client: PlcClient, places: Ints) -> Floats:
        """An input that has changed twice since the client last read it shows the first of those changes."""
        values = self.values[places]
        changes = self._changes[places]
        seen = client.seen[places]
        behind = np.where((seen == _NEVER_READ) | ~self._is_held[places], 0, changes - seen)
        lost = np.maximum(behind - _MOST_HELD_CHANGES + 1, 0) // 2
        for place, count in zip(places[lost > 0].tolist(), lost[lost > 0].tolist(), strict=True):
            self._report_lost(self.names[place], count)
        left = np.maximum(behind - 2 * lost - 1, 0)
        client.seen[places] = changes - left
        return np.where(left > 0, np.logical_xor(self._scanned[places], left % 2), values)

    def checked(self, places: Ints, values: Floats) -> dict[str, float]:
        """Those of the values that are news, by name. It raises if any of them cannot be written."""
        is_news = (values != self.values[places]) | ~self._is_written[places] | self._is_owned[places]
        image = {}
        for place, value in zip(places[is_news].tolist(), values[is_news].tolist(), strict=True):
            name = self.names[place]
            image[name] = self._controller.checked(name, bool(value) if self._is_bit[place] else value)
        if image and len(self._waiting) >= MAX_WAITING_IMAGES:
            raise TooManyWrites(f"{MAX_WAITING_IMAGES} changes of the outputs are waiting for a scan; write less often")
        return image

    def write(self, client: PlcClient, image: dict[str, float]) -> None:
        """Keeps values that have been `checked` for the next scan. A bit that is switched back waits for another."""
        if not client.has_written:
            client.has_written = True
            self._writers.add(client)
        if not client.has_commanded and not all(self.wires[place].port.is_signal for place in self._places(image)):
            client.has_commanded = True
            self._is_commanded = True
        self._writes += 1
        self.hear(client)
        news = {name: value for name, value in image.items() if self._is_news(name, value)}
        if not news:
            return
        if not (self._waiting and self._can_join(self._waiting[-1], news)):
            self._waiting.append({})
        self._waiting[-1].update(news)
        self.values[self._places(news)] = list(news.values())
        self._is_written[self._places(news)] = True
        if ports.SYNC.name in news:
            self.on_sync()

    def disconnect(self, client: PlcClient) -> None:
        self._writers.discard(client)

    def take_writes(self) -> dict[str, float] | None:
        """The next image of outputs to act on, if there is one."""
        if not self._waiting:
            return None
        image = self._waiting.popleft()
        for name in self._controller.changes_in(image):
            self._forget_pulses(name)
        return image

    def refresh(self) -> None:
        """To be called after each scan, and after whatever else has changed the cell."""
        scanned = np.array(self._controller.read(self.names), dtype=np.float64)
        has_changed = scanned != self._scanned
        self._changes += has_changed
        edges = self._read_signal_edges()
        self.flashes = [place for place, _ in edges.items() - self._signal_edges.items() if not has_changed[place]]
        self._changes[self.flashes] += 2
        self._signal_edges = edges
        self._scanned = scanned
        self.values = scanned.copy()
        for image in self._waiting:
            self.values[self._places(image)] = list(image.values())
        if len(self._rollout.running) != self._running:
            self._find_owned()

    def _can_join(self, waiting: dict[str, float], news: dict[str, float]) -> bool:
        """A later value may replace an earlier one only if no command is lost or changed by that."""
        replaced = waiting.keys() & news.keys()
        if any(isinstance(self._controller.outputs[name].action, terms.Advance) for name in replaced):
            return False
        return not (replaced and self._is_bit[self._places(waiting)].any())

    def _is_news(self, name: str, value: float) -> bool:
        """The first write of an output is news also if it changes nothing, as the watchdog then looks after it."""
        place = self.place_of[name]
        is_first = not self._is_written[place] and name != ports.SYNC.name
        return is_first or bool(value != self.values[place])

    def _places(self, image: dict[str, float]) -> list[int]:
        return [self.place_of[name] for name in image]

    def _find_owned(self) -> None:
        outputs = self._controller.outputs
        self._running = len(self._rollout.running)
        self._is_owned = np.array(
            [name not in outputs or bool(self._controller.owner(outputs[name])) for name in self.names]
        )

    def _read_signal_edges(self) -> dict[int, int]:
        world = self._rollout.plant.world
        return {self.place_of[name]: max(world.lanes[name].state.changed_at) for name in world.cell.signals}

    def _forget_pulses(self, name: str) -> None:
        """A `done` from before a command must not be taken for the end of that command."""
        output = self._controller.outputs[name]
        if output.response == "setting" or isinstance(output.action, terms.SetSpeed | terms.SetOverride | terms.Halt):
            return
        places = self._inputs_of.get(output.port.equipment or name, [])
        for client in self._writers:
            client.seen[places] = np.where(client.seen[places] == _NEVER_READ, _NEVER_READ, self._changes[places])

    def _report_lost(self, name: str, count: int) -> None:
        self._timing.lost_pulses[name] += count
        text = f"A client has missed {count} of the pulses of {name!r} {self._rollout.clock.when}; it must read faster"
        self._notices.say(f"lost {name}", text)
