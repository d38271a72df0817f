"""Pieces of Structured Text, with only the parentheses that they need."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

# How tightly each operator binds. All comparisons are given one level, so that none relies on their order.
_BINDING = {"OR": 1, "AND": 2, **dict.fromkeys(("=", "<>", "<", "<=", ">", ">="), 3), "+": 4, "-": 4, "*": 5, "/": 5}
_PREFIX = 6
_ATOM = 7


class Code(NamedTuple):
    """An expression's `text`, and how tightly its outermost operator is `binding`. An AND or an OR has its `parts`."""

    text: str
    binding: int = _ATOM
    parts: tuple["Code", ...] = ()

    def __str__(self) -> str:
        return self.text

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


TRUE = Code("TRUE")
FALSE = Code("FALSE")


def boolean(value: object) -> Code:
    return TRUE if value else FALSE


def real(value: float) -> Code:
    digits, _, exponent = repr(float(value)).partition("e")
    text = digits + ("" if "." in digits else ".0") + (exponent and f"E{int(exponent)}")
    return Code(text, _BINDING["-"] if text.startswith("-") else _ATOM)


def duration(seconds: float) -> Code:
    return Code(f"T#{(Decimal(repr(float(seconds))) * 1000).normalize():f}ms")


def call(function: str, *arguments: Code) -> Code:
    return Code(f"{function}({', '.join(map(str, arguments))})")


def binary(left: Code, operator: str, right: Code) -> Code:
    binding = _BINDING[operator]
    is_comparison = binding == _BINDING["="]
    return Code(f"{left.within(binding + is_comparison)} {operator} {right.within(binding + 1)}", binding)


def negative(operand: Code) -> Code:
    return Code(f"-{operand.within(_ATOM)}", _BINDING["-"])


def negation(operand: Code) -> Code:
    if operand in (TRUE, FALSE):
        return boolean(operand == FALSE)
    return Code(f"NOT {operand.within(_ATOM)}", _PREFIX)


def conjunction(parts: Iterable[Code]) -> Code:
    return _joined("AND", parts, TRUE, FALSE)


def disjunction(parts: Iterable[Code]) -> Code:
    return _joined("OR", parts, FALSE, TRUE)


def assignment(target: Code, value: object) -> str:
    return f"{target} := {value};"


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def choice(arms: Sequence[tuple[Code, list[str]]]) -> list[str]:
    """The statements of the first arm whose condition holds."""
    while arms and not arms[-1][1]:
        arms = arms[:-1]
    lines: list[str] = []
    for condition, statements in arms:
        if condition == TRUE and not lines:
            return statements
        if condition != FALSE:
            opening = "ELSE" if condition == TRUE else f"{'ELSIF' if lines else 'IF'} {condition} THEN"
            lines += [opening, *indented(statements or [";"])]
        if condition == TRUE:
            break
    return [*lines, "END_IF;"] if lines else []


def _joined(operator: str, parts: Iterable[Code], neutral: Code, deciding: Code) -> Code:
    flat = (each for part in parts for each in (part.parts if part.binding == _BINDING[operator] else [part]))
    kept = [part for part in dict.fromkeys(flat) if part != neutral]
    if deciding in kept:
        return deciding
    if len(kept) < 2:
        return kept[0] if kept else neutral
    binding = _BINDING[operator]
    return Code(f" {operator} ".join(part.within(binding) for part in kept), binding, tuple(kept))
