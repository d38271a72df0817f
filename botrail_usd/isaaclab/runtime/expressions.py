"""Expressions and random draws.

A formula is a number, the name of a variable or a lane, or a list of an operation's word and its operands.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.shared import SharedState

# The constants of SplitMix64, as signed numbers.
_STEP = 0x9E3779B97F4A7C15 - 2**64
_FIRST = 0xBF58476D1CE4E5B9 - 2**64
_SECOND = 0x94D049BB133111EB - 2**64
_BITS = 52


class Draws:
    """A random stream in each clone. With the same seed, it gives the same numbers as in a bake."""

    def __init__(self, shared: SharedState, key: int) -> None:
        self._shared = shared
        self._key = key
        self._state = shared.wholes(0)

    def restart(self, clones: Tensor) -> None:
        self._state = torch.where(clones, _mixed(self._shared.seeds * _STEP + self._key), self._state)

    def draw(self, clones: Tensor) -> Tensor:
        self._state = self._state + clones * _STEP
        return (_shifted(_mixed(self._state), 64 - _BITS).double() + 0.5) / 2**_BITS


def _shifted(x: Tensor, bits: int) -> Tensor:
    return (x >> bits) & (2 ** (64 - bits) - 1)


def _mixed(x: Tensor) -> Tensor:
    x = (x ^ _shifted(x, 30)) * _FIRST
    x = (x ^ _shifted(x, 27)) * _SECOND
    return x ^ _shifted(x, 31)


def _only_if(valid: Tensor, value: Tensor) -> Tensor:
    return torch.where(valid, value, torch.nan)


def _triangular(share: Tensor, low: Tensor, mode: Tensor, high: Tensor) -> Tensor:
    width = high - low
    rising = low + (share * width * (mode - low)).sqrt()
    falling = high - ((1 - share) * width * (high - mode)).sqrt()
    return _only_if((low <= mode) & (mode <= high), torch.where(share * width < mode - low, rising, falling))


def _lognormal(share: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    variance = ((deviation / mean) ** 2).log1p()
    value = mean * (-variance / 2 + variance.sqrt() * torch.special.ndtri(share)).exp()
    return _only_if((mean > 0) & (deviation >= 0), value)


# Each takes a random number between 0 and 1, and then its parameters.
DISTRIBUTIONS: dict[str, Callable[..., Tensor]] = {
    "uniform": lambda share, low, high: _only_if(low <= high, low + share * (high - low)),
    "normal": lambda share, mean, deviation: _only_if(deviation >= 0, mean + deviation * torch.special.ndtri(share)),
    "triangular": _triangular,
    "exponential": lambda share, mean: _only_if(mean >= 0, -mean * (-share).log1p()),
    "lognormal": _lognormal,
}
OPERATIONS: dict[str, Callable[..., Tensor]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": lambda a, b: torch.div(a, b, rounding_mode="floor"),
    "%": torch.remainder,
    "**": torch.pow,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "negative": operator.neg,
    "positive": operator.pos,
    "not": lambda x: x == 0,
    "min": lambda *values: reduce(torch.minimum, values),
    "max": lambda *values: reduce(torch.maximum, values),
    "abs": torch.abs,
    "round": torch.round,
    "floor": torch.floor,
    "ceil": torch.ceil,
    "sqrt": torch.sqrt,
    "sin": torch.sin,
    "cos": torch.cos,
    "radians": torch.deg2rad,
}


class Expression:
    """A formula. Its value is right only for the clones that it is asked for."""

    def __init__(self, shared: SharedState, formula: Any, draws: Draws) -> None:
        self._shared = shared
        self._draws = draws
        self._name = formula if isinstance(formula, str) else None
        word, *operands = formula if isinstance(formula, list) else [""]
        self._word: str = word
        self._operands = [Expression(shared, operand, draws) for operand in operands]
        # A constant, or what `make_draws` has drawn.
        self._fixed = shared.numbers(formula) if isinstance(formula, int | float) else None

    def make_draws(self, clones: Tensor) -> None:
        """From now on each distribution in it stands for the number that is drawn here."""
        if self._word in DISTRIBUTIONS:
            drawn = self._computed(clones)
            self._fixed = drawn if self._fixed is None else torch.where(clones, drawn, self._fixed)
            return
        for operand in self._operands:
            operand.make_draws(clones)

    def value(self, clones: Tensor) -> Tensor:
        shared = self._shared
        if self._fixed is not None:
            return self._fixed
        if self._name is not None:
            is_variable = self._name in shared.variables
            return shared.variables[self._name] if is_variable else shared.lanes[self._name].value.double()
        if self._word == "if":
            test, yes, no = self._operands
            holds = test.value(clones) != 0
            return torch.where(holds, yes.value(clones & holds), no.value(clones & ~holds))
        if self._word in ("and", "or"):
            undecided = clones
            for operand in self._operands:
                undecided = undecided & ((operand.value(undecided) != 0) == (self._word == "and"))
            return (undecided == (self._word == "and")).double()
        return self._computed(clones)

    def _computed(self, clones: Tensor) -> Tensor:
        word = self._word
        values = [operand.value(clones) for operand in self._operands]
        if word in DISTRIBUTIONS:
            result = DISTRIBUTIONS[word](self._draws.draw(clones), *values)
        elif word in OPERATIONS:
            result = OPERATIONS[word](*values)
        else:
            links = (OPERATIONS[each](*values[index : index + 2]) for index, each in enumerate(word.split()))
            result = reduce(operator.and_, links)
        if result.dtype == torch.bool:
            return result.double()
        self._shared.unless(clones, ~result.isfinite(), f"{word!r} has no finite value in an expression")
        return result.nan_to_num(0.0, 0.0, 0.0)
