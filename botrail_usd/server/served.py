"""`bt.serve`: a cell that runs for controllers outside it, from its start to its verdict."""

import ipaddress
import logging
import signal
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from botrail_usd.api.bake_results import served_outcome
from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.api.plugins.registry import PluginChoice
from botrail_usd.api.scene.running import PhysicsChoice, open_before_first_scan
from botrail_usd.api.scene.scene import Scene
from botrail_usd.api.timeline import Timeline
from botrail_usd.api.verdict import Verdict
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.garbage import seldom_collected
from botrail_usd.reports.traces.writing import write_trace
from botrail_usd.reports.verdict import VerdictRow, outcome_of
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.ports.port_log import PortLog
from botrail_usd.server.clients import HOST
from botrail_usd.server.notices import Notices
from botrail_usd.server.pacing import ServedTiming
from botrail_usd.server.plc.connections import PlcConnections, require_libraries
from botrail_usd.server.plc.options import POLL_SECONDS, WATCHDOG_SECONDS, PlcOptions
from botrail_usd.server.server import Server
from botrail_usd.server.warming import warm_up

_DEFAULT_PLUGINS = ["manual_move", "signals"]
_NO_CAP = 1e30
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True)
class _Settings:
    """The arguments of `serve`."""

    programs: tuple[str, ...]
    plc: PlcOptions
    host: str
    port: int
    stepped: bool
    record: bool
    duration: float | None
    dt: float
    max_duration: float
    physics: PhysicsChoice
    plugins: PluginChoice
    seed: int
    scenario: str | None


class ServedCell:
    """A cell that is being served, or has been. As a context manager it stops at the end.

    Attributes:
        address: The host and the port of the JSON protocol.
        modbus_address: Those of the Modbus server, or None.
        opcua_url: The endpoint of the OPC UA server, or None.
        timing: How well the cell has kept time so far.
    """

    address: tuple[str, int]
    modbus_address: tuple[str, int] | None
    opcua_url: str | None
    timing: ServedTiming

    def __init__(self, scene: Scene, settings: _Settings) -> None:
        self._scene = scene
        self._settings = settings
        self.modbus_address = None
        self.opcua_url = None
        self.timing = ServedTiming()
        self._thread: threading.Thread | None = None
        self._failure: BaseException | None = None
        self._result: tuple[Timeline, Verdict, PortLog] | None = None

    @property
    def t(self) -> float:
        """The cell's time, in seconds."""
        return self.timing.scans * self._settings.dt

    @property
    def timeline(self) -> Timeline:
        """What happened in a recorded run, once it has stopped. It has steps only for the programs that ran."""
        return self._recorded()[0]

    @property
    def verdict(self) -> Verdict:
        """The verdict on a recorded run, once it has stopped. Its tests are `served` and `timing`."""
        return self._recorded()[1]

    def export_trace(self, path: PathLike) -> Path:
        """Writes each change of each bit of a recorded run, for `scene.compare_trace`, and returns the file's path.

        Args:
            path: The `.csv` file to write.
        """
        timeline, _, log = self._recorded()
        return write_trace(path, log.initial, log.changes, timeline.duration)

    def wait(self) -> None:
        """Returns when the cell has stopped. Unless the run is recorded, an error that stopped it is raised here."""
        if self._thread:
            self._thread.join()
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def stop(self) -> None:
        """Stops the cell between two scans, and then does as `wait`."""
        self._server.stop()
        self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _recorded(self) -> tuple[Timeline, Verdict, PortLog]:
        if not self._settings.record:
            raise BotrailError("this run is not recorded; serve it with record=True")
        if self._result is None:
            raise BotrailError("the cell is still running; stop it first")
        return self._result

    def _run_here(self) -> None:
        with self._opened(), _stopped_by_signals(self._server):
            print("\n".join(self._greeting()), flush=True)
            self._server.run()

    def _run_on_a_thread(self) -> None:
        opened: Future[None] = Future()

        def run() -> None:
            try:
                with self._opened():
                    opened.set_result(None)
                    self._server.run()
            except BaseException as error:
                if opened.done():
                    self._failure = error
                else:
                    opened.set_exception(error)

        self._thread = threading.Thread(target=run, name="botrail serve", daemon=True)
        self._thread.start()
        opened.result()

    @contextmanager
    def _opened(self) -> Iterator[None]:
        """In a recorded run, an error of the cell goes into the verdict."""
        settings = self._settings
        notices = Notices()
        if settings.plc.is_wanted:
            require_libraries()
            if not settings.stepped:
                with self._open((), None) as spare:
                    parts_of(spare).rollout.begin()
                    warm_up(spare)
        with ExitStack() as stack:
            live = stack.enter_context(self._open(settings.programs, settings.plugins))
            rollout = parts_of(live).rollout
            log = PortLog(rollout) if settings.record else None
            rollout.begin()
            plc = None
            if settings.plc.is_wanted:
                # With OPC UA's address space, a full pass of the collector takes thirty scans.
                stack.enter_context(seldom_collected())
                plc = stack.enter_context(closing(PlcConnections(live, settings.plc, self.timing, notices)))
            self._server = Server(
                live,
                settings.port,
                stepped=settings.stepped,
                host=settings.host,
                plc=plc,
                timing=self.timing,
                notices=notices,
            )
            stack.callback(self._server.close)
            self.address = self._server.address
            _warn_of_the_host(self.address[0])
            if plc:
                plc.start(settings.host, stepped=settings.stepped)
                self.modbus_address = plc.modbus_address
                self.opcua_url = plc.opcua_url
            if settings.duration is not None:
                self._server.last_tick = rollout.clock.ticks_in(settings.duration)
            if log is None:
                yield
                return
            rollout.recorded_ticks = NEVER
            error = None
            try:
                yield
            except BotrailError as stopping:
                error = stopping
            timeline = live.finish()
            outcomes = [served_outcome(timeline, error), _timing_outcome(self.timing)]
            self._result = (timeline, Verdict(outcomes, {"served": timeline}), log)

    def _open(self, programs: Iterable[str], plugins: PluginChoice) -> LiveRollout:
        settings = self._settings
        return open_before_first_scan(
            self._scene,
            programs,
            settings.dt,
            settings.max_duration,
            settings.physics,
            plugins,
            settings.seed,
            settings.scenario,
        )

    def _greeting(self) -> Iterator[str]:
        settings = self._settings
        yield f"Serving {'stepped' if settings.stepped else 'in real time'} on {self.address[0]}:{self.address[1]}"
        if self.modbus_address:
            yield f"Modbus TCP on {self.modbus_address[0]}:{self.modbus_address[1]}"
        if self.opcua_url:
            yield f"OPC UA on {self.opcua_url}"
        if settings.plc.connect:
            yield f"Connected to the PLC at {settings.plc.connect}"
        if settings.plc.is_wanted and settings.programs:
            names = ", ".join(map(repr, settings.programs))
            yield f"These programs run, and keep what they command: {names}. --no-programs leaves it all to the PLC."


def serve(
    scene: Scene,
    programs: Iterable[str] | None = None,
    *,
    modbus: int | None = None,
    opcua: int | None = None,
    connect: str | None = None,
    tags: PathLike | None = None,
    host: str = HOST,
    port: int = 0,
    stepped: bool = False,
    watchdog: float = WATCHDOG_SECONDS,
    poll: float = POLL_SECONDS,
    record: bool = False,
    duration: float | None = None,
    dt: float = 0.01,
    max_duration: float | None = None,
    physics: PhysicsChoice = None,
    plugins: PluginChoice = None,
    seed: int = 0,
    scenario: str | None = None,
    block: bool = True,
) -> ServedCell:
    """Runs the cell for a PLC or another controller outside it. Modbus and OPC UA need the extra `plc`.

    Args:
        scene: The cell.
        programs: The programs to run, which keep what they command. By default all; `[]` leaves the cell to the PLC.
        modbus: The TCP port of a Modbus server; 0 picks a free one. By default there is none.
        opcua: The same for an OPC UA server.
        connect: A PLC's own server, for the cell to be its client: `modbus://HOST:PORT/UNIT` or `opc.tcp://HOST:PORT`.
        tags: A CSV file with the columns `name` and `tag`, which says where that server has each port.
        host: The address to listen on. Anyone who reaches it can drive the cell.
        port: The TCP port of the JSON protocol; 0 picks a free one.
        stepped: Whether to run in lock step: one scan for each change of `plc.sync`, or as JSON's `step` asks.
        watchdog: The seconds of silence after which a PLC's outputs are dropped; 0 for never.
        poll: With `connect`, the seconds between two exchanges. Make it longer than the PLC's own cycle.
        record: Whether to keep a timeline, a verdict and a trace of the run.
        duration: The cell's time in seconds at which to stop. By default it runs until it is stopped.
        dt: The scan period in seconds.
        max_duration: How long the programs may take, in seconds. By default there is no cap.
        physics: None for a kinematic run, True to simulate what is declared dynamic, or a `Physics`.
        plugins: Code to run in every tick. By default `manual_move` and `signals`, which answer the JSON protocol.
        seed: The whole number that decides every random draw and breakdown.
        scenario: The name of a scenario, whose faults the run then has.
        block: Whether to print the addresses and serve until Ctrl+C. Otherwise the cell runs in the background, until
            the `stop()` of what is returned.
    """
    if not isinstance(scene, Scene):
        raise BotrailError(f"serve: expected a Scene, such as Scene.open(path), not {scene!r}")
    settings = _Settings(
        programs=values.names("serve: programs", scene.sequence_names if programs is None else programs),
        plc=PlcOptions(modbus, opcua, connect, tags, watchdog, poll),
        host=values.name("serve: host", host),
        port=port,
        stepped=values.flag("serve: stepped", stepped),
        record=values.flag("serve: record", record),
        duration=None if duration is None else values.positive("serve: duration", duration),
        dt=dt,
        max_duration=_NO_CAP if max_duration is None else max_duration,
        physics=physics,
        plugins=_DEFAULT_PLUGINS if plugins is None else plugins,
        seed=seed,
        scenario=scenario,
    )
    served = ServedCell(scene, settings)
    if values.flag("serve: block", block):
        served._run_here()  # noqa: SLF001
    else:
        served._run_on_a_thread()  # noqa: SLF001
    return served


@contextmanager
def _stopped_by_signals(server: Server) -> Iterator[None]:
    """A handler lets the tick and its replies end, which a KeyboardInterrupt would cut short."""
    numbers = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda *_: server.stop()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)


def _warn_of_the_host(address: str) -> None:
    if not ipaddress.ip_address(address).is_loopback:
        logging.getLogger("botrail_usd").warning(
            "warning: the servers listen on %s with no password, so anyone who reaches them can drive the cell", address
        )


def _timing_outcome(timing: ServedTiming) -> VerdictRow:
    failures = [
        f"a client missed {count} pulses of {name!r}; have it read faster" for name, count in timing.lost_pulses.items()
    ]
    if timing.lost_time:
        failures.append(f"the cell lost {timing.lost_time:.2f} s, so a PLC's timers ran ahead of it; use lock step")
    return outcome_of("timing", str(timing), failures)
