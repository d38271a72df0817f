"""Controllers: what commands the plant and waits for it. A program is one kind, and Python code is another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import assert_never

from botrail_usd.cell import terms
from botrail_usd.cell.firing_order import grasps_first
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.random_stream import RandomStream
from botrail_usd.sequencer.programs.validation import check_term
from botrail_usd.sequencer.robots.joint_moves import Move


@dataclass
class ControllerState:
    """What the conditions of one controller depend on, besides the plant.

    Attributes:
        random: The stream that its expressions draw from.
        paused_ticks: How long it has been halted. Its own clock is behind the run's by so much.
        fired_at: When it last fired, by its own clock. `elapsed` counts from there.
        moves: The motions and ramps that it has started, and that may still be running.
        awaited: Those that `done()` waits for; if it is empty, all of `moves`.
        seen_events: The clock's event count when it last looked. An edge is a change after that.
        edges_taken: For a lane and a level, the event count at which that edge was used up.
        timer: The tick in which the earliest `elapsed` that it has tested comes true.
    """

    random: RandomStream
    paused_ticks: int = 0
    fired_at: int = 0
    moves: list[Move] = field(default_factory=list)
    awaited: list[Move] = field(default_factory=list)
    seen_events: int = 0
    edges_taken: dict[tuple[str, bool], int] = field(default_factory=dict)
    timer: int = 0


class Controller:
    """Writes the plant's outputs by firing actions, and reads its inputs by testing conditions.

    The terms must have passed `validation.check_term`.
    """

    state: ControllerState
    name = "the caller"

    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._clock = plant.world.clock
        self._lanes = plant.world.lanes

    def _fire(self, actions: tuple[terms.Action, ...]) -> list[Move]:
        """Returns the moves that the actions start."""
        state = self.state
        started = []
        for action in grasps_first(self._plant.world.cell, actions) if len(actions) > 1 else actions:
            fired = self._worked_out(action) if action.expressions else action
            if move := self._plant.fire(fired, self.name, self._sure_to_follow):
                started.append(move)
        tick = self._clock.tick
        state.fired_at = tick - state.paused_ticks
        if started or state.moves:
            state.moves = [move for move in state.moves if move.end > tick] + started
        return started

    def _worked_out(self, action: terms.Action) -> terms.Action:
        fired = self._plant.variables.worked_out(action, self.state.random)
        if not isinstance(fired, terms.Assign):
            check_term(fired, self._plant.world.cell)
        return fired

    def _sure_to_follow(self) -> Iterator[terms.Action]:
        """The upcoming actions, for as long as the place of each motion is known by now."""
        assigned: set[str] = set()
        for action in self._upcoming():
            if isinstance(action, terms.Assign):
                assigned.add(action.name)
            if not (isinstance(action, terms.Motion) and isinstance(action.index, terms.Expr)):
                yield action
                continue
            if action.index.is_random or not assigned.isdisjoint(action.index.names):
                return
            try:
                yield self._worked_out(action)
            except BotrailError:
                # Its own step reports that, if it is still so by then.
                return

    def _upcoming(self) -> Iterable[terms.Action]:
        """The actions that it is sure to fire after the present ones."""
        return ()

    def _holds(self, condition: terms.Condition) -> bool:
        state = self.state
        match condition:
            case terms.Signal():
                return self._lanes[condition.name].state.value == condition.value
            case terms.Expr():
                return self._plant.variables.value_of(condition, state.random) != 0
            case terms.DeviceDone():
                return self._plant.devices.by_name[condition.device].done
            case terms.RobotDone():
                return not self._plant.robots[condition.robot].state.moves
            case terms.Rising():
                return self._has_edge(condition.name, True)
            case terms.Falling():
                return self._has_edge(condition.name, False)
            case terms.Elapsed():
                due = state.fired_at + state.paused_ticks + self._clock.ticks_in(terms.known(condition.seconds))
                if due > self._clock.tick:
                    state.timer = min(state.timer, due)
                return due <= self._clock.tick
            case terms.Done():
                return all(move.end <= self._clock.tick for move in state.awaited or state.moves)
            case terms.AllOf():
                return all(self._holds(part) for part in condition.conditions)
            case terms.AnyOf():
                return any(self._holds(part) for part in condition.conditions)
            case terms.Immediately() | terms.Otherwise():
                return True
            case _:
                assert_never(condition)

    def _has_edge(self, lane: str, level: bool) -> bool:
        seen = max(self.state.seen_events, self.state.edges_taken.get((lane, level), 0))
        return self._lanes[lane].state.changed_at[level] > seen
