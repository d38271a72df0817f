"""The part of a `Timeline` that is about many cycles: variables, states, queues and throughput."""

from botrail_usd.api.statistics import Statistics
from botrail_usd.cell import values
from botrail_usd.errors import look_up
from botrail_usd.recording import statistics
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.spans import Span
from botrail_usd.recording.traces import Trace, checked_warm_up
from botrail_usd.usd.stage.stage_copy import StageCopy


class ProductionFigures:
    _recording: Recording
    _source: StageCopy

    @property
    def variable_names(self) -> list[str]:
        """The names of all variables."""
        return list(self._recording.production.variables)

    def variable(self, name: str) -> Trace:
        """Returns the record of a variable's value.

        Args:
            name: One of `variable_names`.
        """
        return look_up(self._recording.production.variables, "variable", name)

    def queue(self, conveyor: str) -> Trace:
        """Returns the record of how many parts were on an accumulating conveyor, whether they moved or waited.

        Args:
            conveyor: The conveyor's name.
        """
        return look_up(self._recording.production.queues, "accumulating conveyor", conveyor)

    def states(self, program: str, warm_up: float = 0.0) -> dict[str, float]:
        """Returns the share of the time that a program spent in each state. The shares add up to 1.

        The keys are the `state` of each of its steps, and `down` for breakdowns and emergency stops. Any other time
        is `halted` by a controller, in a step that is `unlabelled`, or after the program has `finished`.

        Args:
            program: The program's name.
            warm_up: The seconds at the start that are left out.
        """
        look_up(self._recording.spans_by_program, "program in this bake", program)
        return statistics.state_shares(self._recording, program, checked_warm_up(warm_up, self._recording.duration))

    def state_spans(self, program: str) -> list[Span]:
        """Returns when a program was in each of its `states`, as `(state, start, end)` in seconds.

        Args:
            program: The program's name.
        """
        look_up(self._recording.spans_by_program, "program in this bake", program)
        return statistics.states_over_time(self._recording, program)

    def throughput(self, name: str, warm_up: float = 0.0) -> float:
        """Returns how many parts an hour passed a sink or a counter.

        Args:
            name: A sink or a source, whose parts count; a variable, whose rises count; or any other lane, whose
                rising edges count.
            warm_up: The seconds at the start that are left out.
        """
        start = checked_warm_up(warm_up, self._recording.duration)
        count = statistics.count_of(self._recording, values.name("throughput: name", name), start)
        return count * statistics.SECONDS_AN_HOUR / (self._recording.duration - start)

    def part_times(self, end: str, start: str | None = None, warm_up: float = 0.0) -> list[float]:
        """Returns the seconds that each part took, in the order in which the parts were done.

        Args:
            end: A sink, which times each part from its feed. With `start`, it may be a variable or a lane too.
            start: The variable or the lane that counts the parts as they come. They are then taken to leave in the
                same order, and none to be lost between the two.
            warm_up: The seconds at the start. A part that is done by then is left out.
        """
        first = None if start is None else values.name("part_times: start", start)
        spans = statistics.part_spans(self._recording, values.name("part_times: end", end), first)
        return statistics.durations_of(spans, checked_warm_up(warm_up, self._recording.duration))

    def statistics(self, warm_up: float = 0.0) -> Statistics:
        """Returns the throughput, part times, queue lengths, availability and bottleneck, as tables and a chart.

        Args:
            warm_up: The seconds at the start that are left out, in which an empty line fills.
        """
        return Statistics(
            self._recording, checked_warm_up(warm_up, self._recording.duration), self._source.source_files
        )

    @property
    def standstill(self) -> str | None:
        """If a run for a given time ends with a station or all programs stuck: where each waits. Otherwise None."""
        return self._recording.production.standstill
