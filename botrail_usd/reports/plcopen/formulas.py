"""Expressions as Structured Text. Numbers are LREAL, and a truth is 1 or 0 where a number is wanted."""

import math
from functools import reduce
from itertools import pairwise

from botrail_usd.cell.expressions import Constant, Formula, Operation, Reference
from botrail_usd.cell.operations import DRAWS
from botrail_usd.reports.plcopen import structured_text as st
from botrail_usd.reports.plcopen.structured_text import Code
from botrail_usd.reports.plcopen.variables import PouVariables

_COMPARISONS = {"==": "=", "!=": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_STANDARD = {"min": "MIN", "max": "MAX", "abs": "ABS", "sin": "SIN", "cos": "COS"}
# The standard has none of these for LREAL. Each has its inputs, and its body, in which {} is its own name.
OWN_FUNCTIONS: dict[str, tuple[tuple[str, ...], str]] = {
    "round_down": (("x",), "{0} := LINT_TO_LREAL(LREAL_TO_LINT(x));\nIF {0} > x THEN\n    {0} := {0} - 1.0;\nEND_IF;"),
    "round_to_even": (
        ("x",),
        "{0} := LINT_TO_LREAL(LREAL_TO_LINT(x));\n"
        "IF ABS(x - {0}) >= 0.5 THEN\n"
        "    {0} := {0} + SEL(x > {0}, -1.0, 1.0);\n"
        "END_IF;\n"
        "IF ABS(x - {0}) = 0.5 AND LREAL_TO_LINT({0}) MOD 2 <> 0 THEN\n"
        "    {0} := {0} + SEL(x > {0}, -1.0, 1.0);\n"
        "END_IF;",
    ),
    # A PLC works out both sides of AND, OR and SEL, also where an expression guards against a fault.
    "quotient": (("a", "b"), "IF b = 0.0 THEN\n    {0} := 0.0;\nELSE\n    {0} := a / b;\nEND_IF;"),
    "square_root": (("x",), "{0} := SQRT(MAX(x, 0.0));"),
    "power": (
        ("a", "b"),
        "IF a = 0.0 AND b < 0.0 OR a < 0.0 AND b <> LINT_TO_LREAL(LREAL_TO_LINT(b)) THEN\n"
        "    {0} := 0.0;\nELSE\n    {0} := EXPT(a, b);\nEND_IF;",
    ),
}


class Formulas:
    """A random draw is given its distribution's mean. The caller refuses those that must not be."""

    def __init__(self, variables: PouVariables) -> None:
        self._variables = variables
        self._cell = variables.shared.cell

    def truth(self, formula: Formula) -> Code:
        if isinstance(formula, Constant):
            return st.boolean(formula.value)
        found = self._as_truth(formula)
        return st.binary(self.number(formula), "<>", st.real(0)) if found is None else found

    def number(self, formula: Formula) -> Code:
        if isinstance(formula, Constant):
            return st.real(formula.value)
        truth = self._as_truth(formula)
        if truth is not None:
            return st.call("SEL", truth, st.real(0), st.real(1))
        if isinstance(formula, Reference):
            return self._variables.variable(formula.name)
        if formula.word == "if":
            test, chosen, other = formula.operands
            return st.call("SEL", self.truth(test), self.number(other), self.number(chosen))
        return self._computed(formula, [self.number(operand) for operand in formula.operands])

    def _as_truth(self, formula: Reference | Operation) -> Code | None:
        """None unless its value is always 0 or 1."""
        if isinstance(formula, Reference):
            return None if formula.name in self._cell.variables else self._variables.port(formula.name)
        words = formula.word.split()
        if words[0] in _COMPARISONS:
            sides = pairwise(map(self.number, formula.operands))
            return st.conjunction(
                st.binary(a, _COMPARISONS[word], b) for word, (a, b) in zip(words, sides, strict=True)
            )
        if formula.word == "not":
            return st.negation(self.truth(formula.operands[0]))
        if formula.word in ("and", "or"):
            return (st.conjunction if formula.word == "and" else st.disjunction)(map(self.truth, formula.operands))
        return None

    def _computed(self, formula: Operation, operands: list[Code]) -> Code:
        word = formula.word
        first = operands[0]
        if word in _STANDARD:
            function = _STANDARD[word]
            return (
                st.call(function, first)
                if len(operands) == 1
                else reduce(lambda a, b: st.call(function, a, b), operands)
            )
        if word in DRAWS:
            return _mean(word, operands)
        match word:
            case "+" | "-" | "*":
                return st.binary(first, word, operands[1])
            case "/":
                return self._divided(formula, operands)
            case "//":
                return self._own("round_down", self._divided(formula, operands))
            case "%":
                whole = self._own("round_down", self._divided(formula, operands))
                return st.binary(first, "-", st.binary(operands[1], "*", whole))
            case "**":
                return self._own("power", *operands)
            case "sqrt":
                return self._own("square_root", first)
            case "negative":
                return st.negative(first)
            case "positive":
                return first
            case "floor":
                return self._own("round_down", first)
            case "ceil":
                return st.negative(self._own("round_down", st.negative(first)))
            case "round":
                return self._own("round_to_even", first)
            case "radians":
                return st.binary(first, "*", st.real(math.pi / 180))
        raise AssertionError(f"{word} has no Structured Text")

    def _divided(self, formula: Operation, operands: list[Code]) -> Code:
        divisor = formula.operands[1]
        if isinstance(divisor, Constant) and divisor.value:
            return st.binary(operands[0], "/", operands[1])
        return self._own("quotient", *operands)

    def _own(self, name: str, *arguments: Code) -> Code:
        return st.call(self._variables.shared.function(name), *arguments)


def _mean(distribution: str, parameters: list[Code]) -> Code:
    if distribution in ("uniform", "triangular"):
        return st.binary(reduce(lambda a, b: st.binary(a, "+", b), parameters), "/", st.real(len(parameters)))
    assert DRAWS[distribution].parameters[0] == "mean"
    return parameters[0]
