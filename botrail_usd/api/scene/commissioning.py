"""Wiring the cell to a PLC, giving the PLC the programs, and checking what it did."""

from collections.abc import Iterable, Mapping

from botrail_usd.api.live import parts_of
from botrail_usd.api.scene.running import PhysicsChoice, Running, open_before_first_scan, programs_named
from botrail_usd.cell import seq, terms, values
from botrail_usd.cell.program_text import expect_action, to_text
from botrail_usd.cell.wiring.addresses import sound_wires, wires
from botrail_usd.cell.wiring.jobs import robot_jobs
from botrail_usd.drafts import replacing
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.files import PathLike, as_path
from botrail_usd.reports.plcopen.project import plcopen_project
from botrail_usd.reports.traces.comparing import BakedBits, TraceComparison, compare_trace
from botrail_usd.reports.traces.names import TraceNames
from botrail_usd.reports.traces.reading import read_trace
from botrail_usd.reports.wiring_findings import check_job
from botrail_usd.sequencer.ports.port_log import PortLog, traced_ports
from botrail_usd.usd.authoring import wiring
from botrail_usd.usd.reading.wiring import checked_address, checked_job


class Commissioning(Running):
    """Each port has a Modbus address, which `io_list` shows. `bt.serve` runs the cell for a PLC."""

    def set_address(self, port: str, address: int | None) -> None:
        """Pins the address of one port, so that no later change of the cell moves it.

        A port that is not pinned makes way. Two ports that are pinned to one address are an error of `check`.

        Args:
            port: The port's name, as in `io_list(every_port=True)`.
            address: Its address, counted from zero in its Modbus table, or None to take the pin out.
        """
        self._document.recompose()
        if address is not None:
            known = {wire.port.name: wire for wire in wires(self._document.reader.cell)}
            wire = look_up(known, "port", port, "set_address")
            address = checked_address(f"set_address: the address of {port!r}", address)
            if address % wire.size:
                raise BotrailError(
                    f"set_address: {port!r} takes two registers, so its address must be even, not {address}"
                )
        with self._editing() as editor:
            wiring.pin_addresses(editor, {port: address})

    def pin_addresses(self) -> None:
        """Pins every address and job number as it is now. What is added later takes those that are still free."""
        self._document.recompose()
        cell = self._document.reader.cell
        unpinned = {wire.port.name: wire.address for wire in sound_wires(cell) if wire.pin is None}
        with self._editing() as editor:
            wiring.pin_addresses(editor, unpinned)
            for robot in cell.robots:
                jobs = robot_jobs(cell, robot)
                if len(jobs) > (len(cell.job_pins[robot].jobs) if robot in cell.job_pins else 0):
                    wiring.pin_jobs(editor, robot, jobs, by_number=cell.is_numbered(robot))

    def set_address_offset(self, station: str, offset: int) -> None:
        """Shifts all the addresses that a referenced station pins, so that it can be used several times.

        Args:
            station: The name of a nested cell.
            offset: What is added to each address. Keep it even, as a REAL needs an even address.
        """
        offset = checked_address("set_address_offset: offset", offset)
        with self._editing() as editor:
            wiring.set_offset(editor, station, offset)

    def number_jobs(self, jobs: Mapping[int, str | terms.Action] | None = None, robot: str | None = None) -> None:
        """Has a PLC choose a robot's motions by number, with `start`, `busy` and `done`, in place of one output each.

        The robot's ramps, grasps and tracking are then jobs too. `job_list` shows the numbers.

        Args:
            jobs: The numbers to pin, from 1, each with a motion's name or another action of the robot, such as
                `bt.seq.attach("case")`. They replace the earlier pins. By default, those stay.
            robot: The robot's name. It may be left out if the cell has only one robot.
        """
        self._document.recompose()
        name = self._robot(robot, "number_jobs").name
        cell = self._document.reader.cell
        if jobs is None:
            jobs = cell.job_pins[name].jobs if name in cell.job_pins else {}
        if not isinstance(jobs, Mapping):
            raise BotrailError(f'number_jobs: give the jobs by number, such as {{1: "home"}}, not {jobs!r}')
        pinned: dict[int, terms.RobotAction] = {}
        for number, given in jobs.items():
            job = checked_job(
                "number_jobs", seq.motion(given) if isinstance(given, str) else expect_action(given), name
            )
            if job in pinned.values():
                raise BotrailError(f"number_jobs: {to_text(job)} has two numbers; keep one")
            check_job(cell, name, job)
            pinned[checked_address("number_jobs: a number", number, 1)] = job
        with self._editing() as editor:
            wiring.pin_jobs(editor, name, pinned, by_number=True)

    def export_plcopen(
        self, path: PathLike, programs: Iterable[str] | None = None, *, dt: float = 0.01, mean_times: bool = False
    ) -> list[str]:
        """Writes the programs as sequential function charts in PLCopen XML 2.01, wired to the cell's addresses.

        What has no meaning on a PLC, such as a random draw, is refused. The result has a note on each way in which the
        export differs from the programs, such as breakdowns that it leaves out.

        Args:
            path: The `.xml` file to write.
            programs: The programs' names, in the order in which they take their turns. By default all.
            dt: The cycle time of the PLC's task, in seconds.
            mean_times: Whether a wait or a timeout that is drawn at random gets the mean of its distribution.
        """
        if as_path(path).suffix.lower() != ".xml":
            raise BotrailError(f"{path}: the name of a PLCopen file must end in .xml")
        inputs = self._inputs()
        chosen = programs_named(self._document, self.sequence_names if programs is None else programs)
        if not chosen:
            raise BotrailError("export_plcopen: there is no program to export; write one with scene.sequence")
        project = plcopen_project(
            self._document.reader.cell,
            chosen,
            as_path(path).stem,
            values.positive("export_plcopen: dt", dt),
            mean_times=values.flag("export_plcopen: mean_times", mean_times),
        )
        with replacing(path, inputs) as draft:
            draft.write_text(project.xml, encoding="utf-8")
        return project.notes

    def compare_trace(
        self,
        path: PathLike,
        programs: Iterable[str] | None = None,
        *,
        tolerance: float = 0.1,
        offset: float | None = None,
        dt: float = 0.01,
        max_duration: float = 120.0,
        physics: PhysicsChoice = None,
        seed: int = 0,
        scenario: str | None = None,
    ) -> TraceComparison:
        """Bakes the cell, and compares the bake edge by edge with a trace of a served run or of the real machine.

        Args:
            path: A CSV file with a column of times. It has either the columns `signal` and `value`, or a column for
                each signal. A signal goes by its port's name, its identifier in the PLCopen export, or its IEC address.
            programs: The programs to bake; by default all. If they loop for ever, the bake is as long as the trace.
            tolerance: The seconds by which an edge may be early or late.
            offset: The trace's time at the bake's start, in seconds. By default their first edges are made to meet.
            dt: The scan period in seconds.
            max_duration: How long the programs may take, in simulated seconds.
            physics: None for a kinematic bake, True to simulate what is declared dynamic, or a `Physics`.
            seed: The whole number that decides every random draw and breakdown.
            scenario: The name of a scenario, whose faults the bake then has.
        """
        tolerance = values.not_negative("compare_trace: tolerance", tolerance)
        offset = None if offset is None else values.number("compare_trace: offset", offset)
        chosen = self.sequence_names if programs is None else programs
        with open_before_first_scan(self, chosen, dt, max_duration, physics, None, seed, scenario) as live:
            rollout = parts_of(live).rollout
            cell = rollout.plant.world.cell
            names = TraceNames(cell)
            trace = read_trace(path, names.ports)
            trace.notes.extend(names.notes_on(path, trace))
            log = PortLog(rollout, {sample.name for sample in trace.samples})
            rollout.begin()
            is_endless = rollout.is_endless
            if is_endless:
                # Without an offset, the first edge that both have may come late in the bake.
                length = trace.end - trace.start + max_duration if offset is None else trace.end - offset
                rollout.run_for(max(length, 0.0) + tolerance, None)
            else:
                rollout.run()
            log.note()
            if incidents := live.incidents:
                trace.notes.append(f"The bake itself is not sound: {incidents[0].message}.")
            commands = {name for name, is_command in traced_ports(cell).items() if is_command}
            return compare_trace(
                BakedBits(log.initial, log.changes, commands, live.t, is_endless), trace, tolerance, offset
            )
