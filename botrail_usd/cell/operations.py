"""The operators, functions and distributions of expressions. Each costs the same whatever its numbers are."""

import math
import operator
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

from botrail_usd.errors import BotrailError

_STANDARD_NORMAL = NormalDist()


class Function(NamedTuple):
    """A function of expressions. With `takes_more`, any number of values may follow its `parameters`."""

    parameters: tuple[str, ...]
    compute: Callable[..., float]
    takes_more: bool = False


def _uniform(share: float, low: float, high: float) -> float:
    if low > high:
        raise BotrailError("low must not be above high")
    return low + share * (high - low)


def _normal(share: float, mean: float, deviation: float) -> float:
    if deviation < 0:
        raise BotrailError("the standard deviation must be zero or more")
    return mean + deviation * _STANDARD_NORMAL.inv_cdf(share)


def _triangular(share: float, low: float, mode: float, high: float) -> float:
    if not low <= mode <= high:
        raise BotrailError("give the lowest, the likeliest and the highest value, in this order")
    width = high - low
    if share * width < mode - low:
        return low + math.sqrt(share * width * (mode - low))
    return high - math.sqrt((1 - share) * width * (high - mode))


def _exponential(share: float, mean: float) -> float:
    if mean < 0:
        raise BotrailError("the mean must be zero or more")
    return -mean * math.log1p(-share)


def _lognormal(share: float, mean: float, deviation: float) -> float:
    """`mean` and `deviation` are those of the value itself, and not of its logarithm."""
    if mean <= 0 or deviation < 0:
        raise BotrailError("the mean must be above zero, and the standard deviation zero or more")
    variance = math.log1p((deviation / mean) ** 2)
    return mean * math.exp(_normal(share, -variance / 2, math.sqrt(variance)))


OPERATORS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": math.pow,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "negative": operator.neg,
    "positive": operator.pos,
    "not": operator.not_,
}

FUNCTIONS = {
    "min": Function(("a", "b"), min, takes_more=True),
    "max": Function(("a", "b"), max, takes_more=True),
    "abs": Function(("x",), math.fabs),
    "round": Function(("x",), round),
    "floor": Function(("x",), math.floor),
    "ceil": Function(("x",), math.ceil),
    "sqrt": Function(("x",), math.sqrt),
    "sin": Function(("radians",), math.sin),
    "cos": Function(("radians",), math.cos),
    "radians": Function(("degrees",), math.radians),
}

# Each turns one random number between 0 and 1 into its value, so a change of its parameters shifts no later draw.
DRAWS = {
    "uniform": Function(("low", "high"), _uniform),
    "normal": Function(("mean", "standard deviation"), _normal),
    "triangular": Function(("low", "mode", "high"), _triangular),
    "exponential": Function(("mean",), _exponential),
    "lognormal": Function(("mean", "standard deviation"), _lognormal),
}
