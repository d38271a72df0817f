"""All connections to PLCs, and their part in a scan. They run on the scan's own thread, while it waits."""

import asyncio
import logging
import selectors
import socket
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Protocol

from botrail_usd.api.live import LiveRollout, parts_of, ports_of
from botrail_usd.cell import terms
from botrail_usd.cell.ports import SYNC
from botrail_usd.errors import BotrailError
from botrail_usd.extras import install_hint
from botrail_usd.recording.incidents import IncidentKind
from botrail_usd.server.notices import Notices
from botrail_usd.server.pacing import ServedTiming
from botrail_usd.server.plc.image import IoImage
from botrail_usd.server.plc.options import PlcOptions
from botrail_usd.server.plc.polling import Poller
from botrail_usd.server.plc.tags import read_tags

_LIBRARIES = ("pymodbus", "asyncua")


class _Endpoint(Protocol):
    async def start(self) -> None: ...

    async def publish(self) -> None: ...

    async def close(self) -> None: ...


def require_libraries() -> None:
    for name in _LIBRARIES:
        if find_spec(name) is None:
            raise BotrailError(f"a PLC connection needs {name}. Install it with: {install_hint('plc')}")
        # They log a traceback for each bad frame. What the user needs to know is said by us.
        logger = logging.getLogger(name)
        if logger.level == logging.NOTSET:
            logger.setLevel(logging.CRITICAL)


class PlcConnections:
    """Call `close` also if `start` has failed.

    Attributes:
        modbus_address: Where the Modbus server listens, if there is one.
        opcua_url: The same for OPC UA.
    """

    def __init__(self, live: LiveRollout, options: PlcOptions, timing: ServedTiming, notices: Notices) -> None:
        self._live = live
        self._rollout = parts_of(live).rollout
        self._controller = ports_of(live)
        self._options = options
        self._notices = notices
        self._image = IoImage(live, timing, notices)
        self._loop = asyncio.SelectorEventLoop()
        self._endpoints: list[_Endpoint] = []
        self._heard_at = 0.0
        self._has_tripped = False
        self._is_stepped = False
        self.modbus_address: tuple[str, int] | None = None
        self.opcua_url: str | None = None

    @property
    def wants_a_scan(self) -> bool:
        """In lock step, each change of `plc.sync` asks for one."""
        return self._image.is_sync_waiting

    def start(self, host: str, *, stepped: bool) -> None:
        self._loop.run_until_complete(self._start(host))
        self._is_stepped = stepped
        if stepped:
            self._image.on_sync = self._loop.stop

    def wait(self, seconds: float, sockets: Mapping[socket.socket, int]) -> None:
        """Serves the PLCs for this long, or until one of the other `sockets` has one of its events."""
        loop = self._loop
        if self._is_stepped and self.wants_a_scan:
            return
        for each, events in sockets.items():
            if events & selectors.EVENT_READ:
                loop.add_reader(each, loop.stop)
            if events & selectors.EVENT_WRITE:
                loop.add_writer(each, loop.stop)
        timer = loop.call_later(seconds, loop.stop)
        try:
            loop.run_forever()
        finally:
            timer.cancel()
            for each in sockets:
                loop.remove_reader(each)
                loop.remove_writer(each)

    def before_scan(self) -> None:
        """Acts on what has been written: on one image in real time, and on all up to `plc.sync` in lock step."""
        if not self._is_stepped:
            self._watch()
        while (image := self._image.take_writes()) is not None:
            self._act_on(image)
            if not self._is_stepped or SYNC.name in image:
                break

    def after_scan(self) -> None:
        self._image.refresh()
        # A stop of the loop would cut the publishing short. `wait` looks for a change of `plc.sync` in any case.
        on_sync = self._image.on_sync
        self._image.on_sync = lambda: None
        self._loop.run_until_complete(self._publish())
        self._image.on_sync = on_sync

    def close(self) -> None:
        self._image.on_sync = lambda: None
        try:
            self._loop.run_until_complete(self._close())
        finally:
            self._loop.close()

    async def _start(self, host: str) -> None:
        options = self._options
        if options.tags is not None and options.connect is not None:
            tags = read_tags(options.tags, self._live, self._image)
            self._endpoints.append(
                Poller(self._image, options.connect, tags, options.poll, self._notices, self._note_bad_value)
            )
        if options.opcua is not None:
            from botrail_usd.server.plc.opcua_server import OpcUaServer

            opcua = OpcUaServer(self._image, host, options.opcua, self._notices)
            self._endpoints.append(opcua)
            await opcua.start()
            self.opcua_url = opcua.url
        if options.modbus is not None:
            from botrail_usd.server.plc.modbus_server import ModbusServer

            modbus = ModbusServer(self._image, host, options.modbus, self._notices)
            self._endpoints.append(modbus)
            await modbus.start()
            self.modbus_address = modbus.address
        if options.connect is not None:
            await self._endpoints[0].start()

    async def _publish(self) -> None:
        for endpoint in self._endpoints:
            await endpoint.publish()

    async def _close(self) -> None:
        for endpoint in self._endpoints:
            await endpoint.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    def _act_on(self, image: dict[str, float]) -> None:
        for name, value in self._controller.changes_in(image).items():
            if isinstance(self._controller.outputs[name].action, terms.SetOverride | terms.SetSpeed) and not value:
                self._notices.say(f"zero {name}", f"The PLC has set {name} to 0, so that equipment will not move")
        for output, error in self._controller.write(image):
            cause = str(error).replace(f" {self._rollout.clock.when}", "", 1)
            self._note_incident(
                "refused", output.port.equipment, f"the command of {output.port.name!r} is refused", cause
            )

    def _note_bad_value(self, name: str, cause: str) -> None:
        self._note_incident("refused", name, f"the PLC's value of {name!r} is refused", cause)

    def _watch(self) -> None:
        """Silence is measured in the cell's time, so that a slow scan is not held against the PLC."""
        image = self._image
        limit = self._options.watchdog
        if image.is_heard or image.has_waiting_writes or not image.has_been_written:
            image.is_heard = False
            self._heard_at = self._live.t
            if self._has_tripped:
                self._has_tripped = False
                self._controller.release()
                self._notices.say("heard", f"The PLC is heard again {self._rollout.clock.when}")
        elif limit and not self._has_tripped and self._live.t - self._heard_at >= limit:
            self._has_tripped = True
            stopped = self._controller.drop_outputs()
            silence = f"the PLC has been silent for {limit:g} s, and the watchdog drops its outputs"
            if stopped:
                cure = "have the PLC make a request more often, or change --watchdog"
                self._note_incident(
                    "watchdog", stopped[0], f"{silence}, which stops {', '.join(map(repr, stopped))}", cure
                )
            else:
                self._notices.say("silent", f"At t = {self._live.t:.2f} s {silence}; nothing was running")

    def _note_incident(self, kind: IncidentKind, name: str, what: str, cure: str) -> None:
        log = self._rollout.plant.watch.log
        log.note(log.entry(kind, name, None, what, cure))
