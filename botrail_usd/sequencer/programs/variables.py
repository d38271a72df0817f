"""The variables of a run, and the working out of expressions."""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

from botrail_usd.cell import seq, terms
from botrail_usd.cell.expressions import evaluate, with_draws_made
from botrail_usd.cell.program_text import word_of
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.programs.random_stream import RandomStream
from botrail_usd.sequencer.world.world_state import WorldState

T = TypeVar("T", bound=terms.Term)


@dataclass
class VariablesState:
    """The value of each variable, by its name."""

    values: dict[str, float]


class Variables:
    """Holds the variables, and works out the expressions that read them."""

    def __init__(self, world: WorldState) -> None:
        self.state = VariablesState({name: variable.initial for name, variable in world.cell.variables.items()})
        self._world = world

    def read(self, name: str) -> float:
        """The value of a variable, or of a lane as 0 or 1."""
        value = self.state.values.get(name)
        return float(self._world.lanes[name].state.value) if value is None else value

    def assign(self, name: str, value: float) -> None:
        if value != self.state.values[name]:
            clock = self._world.clock
            clock.events += 1
            self.state.values[name] = value
            self._world.recorder.variable_changes.append((name, clock.tick, value))

    def value_of(self, amount: terms.Amount, random: RandomStream) -> float:
        if not isinstance(amount, terms.Expr):
            return amount
        try:
            return evaluate(amount.formula, self.read, random.draw)
        except BotrailError as error:
            raise BotrailError(f"in the expression {amount.text!r}, {error}") from None

    def worked_out(self, term: T, random: RandomStream) -> T:
        """An action or a leaf with a number in place of each argument that is an expression."""
        if isinstance(term, terms.Assign):
            return type(term)(term.name, self.value_of(term.value, random))
        arguments = terms.arguments_with(term, lambda expression: self.value_of(expression, random))
        if isinstance(term, terms.SetSignal):
            arguments["value"] = bool(arguments["value"])
        try:
            # The word's own function holds the number to its range.
            found: T = getattr(seq, word_of(type(term)))(**arguments)
        except BotrailError as error:
            texts = " and ".join(repr(expression.text) for expression in term.expressions)
            cure = ", or keep it in range with min and max" if any(each.is_random for each in term.expressions) else ""
            raise BotrailError(f"{error}, which comes from {texts}; correct the expression{cure}") from None
        return found

    def with_times_fixed(self, condition: terms.Condition, random: RandomStream) -> terms.Condition:
        """The condition with a number in each `elapsed`."""
        if isinstance(condition, terms.Combination):
            return type(condition)(tuple(self.with_times_fixed(part, random) for part in condition.conditions))
        return self.worked_out(condition, random) if condition.expressions else condition

    def with_draws_made(self, condition: terms.Condition, random: RandomStream) -> terms.Condition:
        """The condition with a drawn number in place of each distribution. It still reads the variables and lanes."""
        if isinstance(condition, terms.Combination):
            return type(condition)(tuple(self.with_draws_made(part, random) for part in condition.conditions))
        if not (isinstance(condition, terms.Expr) and condition.is_random):
            return condition
        try:
            changes: dict[str, Any] = {"formula": with_draws_made(condition.formula, self.read, random.draw)}
        except BotrailError as error:
            raise BotrailError(f"in the expression {condition.text!r}, {error}") from None
        return replace(condition, **changes)
