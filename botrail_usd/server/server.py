"""The loop that ticks a cell and answers its clients, on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.api.plugins.host import PluginHost
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.server.clients import HOST, Clients
from botrail_usd.server.connection import Connection
from botrail_usd.server.notices import Notices
from botrail_usd.server.pacing import RealTime, ServedTiming
from botrail_usd.server.plc.connections import PlcConnections
from botrail_usd.server.protocol import Request

MAX_STEP_TICKS = 10_000
# From each client.
MAX_MESSAGES_PER_TICK = 32
# The longest wait, after which `stop` and the clients' time limits are looked at.
_IDLE_SECONDS = 0.05


class Server:
    """`last_tick` is where it stops by itself."""

    def __init__(
        self,
        live: LiveRollout,
        port: int,
        *,
        stepped: bool,
        host: str = HOST,
        plc: PlcConnections | None = None,
        timing: ServedTiming | None = None,
        notices: Notices | None = None,
    ) -> None:
        self._live = live
        self._rollout = parts_of(live).rollout
        self._host = parts_of(live).plugin_host
        self._stepped = stepped
        self._plc = plc
        self._timing = timing or ServedTiming()
        self._notices = notices or Notices()
        self._owners = _endpoint_owners(self._host)
        self._clients = Clients(port, host)
        self.address = self._clients.address
        self.last_tick = NEVER
        self._stopping = False
        self._incident_counts = (0, 0, 0)
        self._said: set[tuple[str, float, str, str | None]] = set()
        # Unless someone asks for a timeline, it is not kept, as a server's would grow for ever.
        self._rollout.recorded_ticks = 0

    def run(self) -> None:
        """Serves until `stop`, or until the cell or a plugin raises."""
        try:
            self._run_stepped() if self._stepped else self._run_in_real_time()
        finally:
            self.close()

    def stop(self) -> None:
        """Ends `run` between two ticks. A signal handler or another thread may call it."""
        self._stopping = True

    def close(self) -> None:
        self._clients.close()

    def _run_in_real_time(self) -> None:
        clock = RealTime(self._live.dt, self._timing, self._notices)
        while not self._stopping:
            self._wait(min(clock.wait, _IDLE_SECONDS))
            if clock.wait:
                continue
            clock.begin_scan(self._live.t)
            connections = self._clients.connections
            with self._answering([(c, request) for c in connections for request in c.take(MAX_MESSAGES_PER_TICK)]):
                self._scan()

    def _run_stepped(self) -> None:
        plc = self._plc
        while not self._stopping:
            busy = any(connection.has_line for connection in self._clients.connections)
            self._wait(0.0 if busy else _IDLE_SECONDS)
            if plc and plc.wants_a_scan:
                self._scan()
            for connection in self._clients.connections:
                for request in connection.take(1):
                    with self._answering([(connection, request)]):
                        if request.endpoint == "step":
                            self._step(request)
                        elif self._host.inbox:
                            self._exchange()

    def _wait(self, seconds: float) -> None:
        if self._plc:
            self._plc.wait(seconds, self._clients.sockets)
        self._clients.poll(0.0 if self._plc else seconds, self._live.t)

    def _exchange(self) -> None:
        self._host.exchange()
        if self._plc:
            self._plc.after_scan()

    def _scan(self) -> None:
        plc = self._plc
        if plc:
            plc.before_scan()
            self._say_incidents()
        self._live.tick()
        self._timing.scans += 1
        if plc:
            plc.after_scan()
            self._say_incidents()
        if self._rollout.clock.tick >= self.last_tick:
            self.stop()

    def _say_incidents(self) -> None:
        """A PLC cannot see that it has crashed the cell."""
        plant = self._rollout.plant
        log = plant.watch.log.state
        counts = (len(plant.world.recorder.incidents), len(log.open), len(log.suspected))
        if counts == self._incident_counts:
            return
        self._incident_counts = counts
        incidents = {(each.kind, each.t, each.a, each.b): each for each in self._live.incidents}
        for key, incident in incidents.items():
            if key not in self._said:
                self._notices.say(f"{incident.kind} {incident.a}", f"Incident, {incident.kind}: {incident.message}")
        self._said = set(incidents)

    def _step(self, request: Request) -> None:
        ticks = 0
        with request:
            request.expect(optional=("ticks",))
            wanted = values.whole("step: ticks", request.data.get("ticks", 1))
            if wanted > MAX_STEP_TICKS:
                raise BotrailError(f"step: ticks must be {MAX_STEP_TICKS} at most, not {wanted}")
            ticks = wanted
        for _ in range(ticks):
            if self._stopping:
                request.fail("step: the server was stopped")
                return
            self._scan()
        request.reply(self._progress())

    @contextmanager
    def _answering(self, batch: list[tuple[Connection, Request]]) -> Iterator[None]:
        """Offers the batch to the plugins, and then sends one reply for each request, whatever has happened."""
        self._host.inbox = [request for _, request in batch if self._owners.get(request.endpoint)]
        try:
            yield
        except Exception as error:
            for _, request in batch:
                request.fail(f"the cell has stopped: {error}")
            raise
        finally:
            self._host.inbox = ()
            for connection, request in batch:
                if request.answer is None:
                    with request:
                        self._answer(request)
                connection.send(request, self._live.t)
            self._clients.flush()

    def _answer(self, request: Request) -> None:
        if request.endpoint not in self._owners:
            raise unknown_name("endpoint", request.endpoint, self._owners)
        if owner := self._owners[request.endpoint]:
            raise BotrailError(f"plugin {owner!r} gave no reply to {request.endpoint!r}")
        if request.endpoint == "step":
            raise BotrailError("step: this server runs in real time; start it with --stepped")
        request.expect()
        setup = {"dt": self._live.dt, "stepped": self._stepped, "endpoints": list(self._owners)}
        request.reply(self._progress() | setup)

    def _progress(self) -> dict[str, object]:
        return {"finished": self._live.finished, "steps": self._live.steps}


def _endpoint_owners(host: PluginHost) -> dict[str, str | None]:
    """The plugin that answers each endpoint; None for the server's own."""
    owners: dict[str, str | None] = {"status": None, "step": None}
    for name, plugin in host.plugins:
        for endpoint in values.names(f"the endpoints of plugin {name!r}", plugin.endpoints):
            if endpoint in owners:
                other = f"plugin {owners[endpoint]!r}" if owners[endpoint] else "the server"
                raise BotrailError(f"plugin {name!r}: the endpoint {endpoint!r} belongs to {other} already")
            owners[endpoint] = name
    return owners
