"""Expressions as a small tree. Their text is parsed into it, and never evaluated as Python."""

import ast
import keyword
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from botrail_usd.cell.operations import DRAWS, FUNCTIONS, OPERATORS
from botrail_usd.errors import BotrailError, TooLarge, suggestion
from botrail_usd.limits import MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_LENGTH


@dataclass(frozen=True)
class Constant:
    """A number. True is 1, and False is 0."""

    value: float


@dataclass(frozen=True)
class Reference:
    """The present value of the variable or the lane of this name."""

    name: str


@dataclass(frozen=True)
class Operation:
    """An operator or a function, with its operands.

    `word` is `and`, `or`, `if` (the test, then the two outcomes), or a key of `OPERATORS`, `FUNCTIONS` or `DRAWS`.
    For a chain such as `0 < n <= 5`, it is the comparisons with spaces between.
    """

    word: str
    operands: tuple["Formula", ...]


Formula = Constant | Reference | Operation
# Gives the value of a variable or a lane.
Read = Callable[[str], float]
# Gives the next number of a random stream, between 0 and 1.
Random = Callable[[], float]

_TRUTH = {"true": 1.0, "false": 0.0}
# These read a name that is no plain word, such as `door/open`.
_READERS = ("value", "signal")
_WORDS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.USub: "negative",
    ast.UAdd: "positive",
    ast.Not: "not",
    ast.And: "and",
    ast.Or: "or",
}
_WHAT_IT_HAS = "it has numbers, names, + - * / // % **, comparisons, and, or, not, `a if test else b`, and functions"


def parse(text: str) -> Formula:
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise TooLarge(f"it has {len(text):,} characters, and the limit is {MAX_EXPRESSION_LENGTH:,}")
    return _parsed(text)


def evaluate(formula: Formula, read: Read, random: Random) -> float:
    """The value, which is always finite. `and`, `or` and `if` leave out the operands that they do not need."""
    if isinstance(formula, Reference):
        return read(formula.name)
    if isinstance(formula, Constant):
        return formula.value
    word = formula.word
    operands = formula.operands
    if word == "if":
        return evaluate(operands[1] if evaluate(operands[0], read, random) else operands[2], read, random)
    if word in ("and", "or"):
        combine = all if word == "and" else any
        return float(combine(evaluate(operand, read, random) for operand in operands))
    numbers = [evaluate(operand, read, random) for operand in operands]
    try:
        if word in OPERATORS:
            result = float(OPERATORS[word](*numbers))
        elif word in FUNCTIONS:
            result = float(FUNCTIONS[word].compute(*numbers))
        elif word in DRAWS:
            result = DRAWS[word].compute(random(), *numbers)
        else:
            result = float(all(OPERATORS[each](*numbers[i : i + 2]) for i, each in enumerate(word.split())))
    except BotrailError as error:
        raise BotrailError(f"{_shown(word, numbers)}: {error}") from None
    except ZeroDivisionError:
        raise BotrailError(f"{_shown(word, numbers)} divides by zero") from None
    except ValueError:
        raise BotrailError(f"{_shown(word, numbers)} has no value") from None
    except OverflowError:
        result = math.inf
    if not math.isfinite(result):
        raise BotrailError(f"{_shown(word, numbers)} is too large")
    return result


def with_draws_made(formula: Formula, read: Read, random: Random) -> Formula:
    """The formula with a drawn number in place of each distribution."""
    if not isinstance(formula, Operation):
        return formula
    if formula.word in DRAWS:
        return Constant(evaluate(formula, read, random))
    return Operation(formula.word, tuple(with_draws_made(operand, read, random) for operand in formula.operands))


def branches_of(formula: Formula) -> Iterator[Formula]:
    """The formula, and every formula in it."""
    yield formula
    for operand in formula.operands if isinstance(formula, Operation) else ():
        yield from branches_of(operand)


def with_names(text: str, rename: Callable[[str], str]) -> tuple[str, Formula]:
    """The text and the tree with each name passed through `rename`. The text is kept if no name changes."""
    formula = _parsed(text)
    names = [each.name for each in branches_of(formula) if isinstance(each, Reference)]
    if all(rename(name) == name for name in names):
        return text, formula
    text = ast.unparse(_Renamer(rename).visit(_syntax_tree(text)))
    return text, _parsed(text)


class _Renamer(ast.NodeTransformer):
    def __init__(self, rename: Callable[[str], str]) -> None:
        self._rename = rename

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return node if node.id in _TRUTH else self._reference(node.id)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if isinstance(formula := _call(node, 0), Reference):
            return self._reference(formula.name)
        return ast.Call(node.func, [self.visit(argument) for argument in node.args], [])

    def _reference(self, old: str) -> ast.expr:
        name = self._rename(old)
        if name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name not in _TRUTH:
            return ast.Name(name)
        return ast.Call(ast.Name(_READERS[0]), [ast.Constant(name)], [])


@lru_cache(maxsize=4096)
def _parsed(text: str) -> Formula:
    return _formula(_syntax_tree(text), 0)


def _syntax_tree(text: str) -> ast.expr:
    if not text.strip():
        raise BotrailError("it is empty")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.strip(), mode="eval").body
    except SyntaxError as error:
        raise BotrailError(f"{error.msg}; {_WHAT_IT_HAS}") from None
    except (ValueError, RecursionError, MemoryError):
        raise BotrailError(f"it is no expression; {_WHAT_IT_HAS}") from None


def _formula(node: ast.expr, depth: int) -> Formula:
    if depth > MAX_EXPRESSION_DEPTH:
        raise TooLarge(f"its operations nest more than {MAX_EXPRESSION_DEPTH} deep")

    def operation(word: str, *operands: ast.expr) -> Operation:
        return Operation(word, tuple(_formula(operand, depth + 1) for operand in operands))

    match node:
        case ast.Constant(value=int() | float() as number):
            if not abs(number) < 1e300:
                raise BotrailError("a number in it is too large")
            return Constant(float(number))
        case ast.Name(id=name):
            return Constant(_TRUTH[name]) if name in _TRUTH else Reference(name)
        case ast.BinOp() if type(node.op) in _WORDS:
            return operation(_WORDS[type(node.op)], node.left, node.right)
        case ast.UnaryOp() if type(node.op) in _WORDS:
            return operation(_WORDS[type(node.op)], node.operand)
        case ast.BoolOp():
            return operation(_WORDS[type(node.op)], *node.values)
        case ast.Compare() if all(type(each) in _WORDS for each in node.ops):
            return operation(" ".join(_WORDS[type(each)] for each in node.ops), node.left, *node.comparators)
        case ast.IfExp():
            return operation("if", node.test, node.body, node.orelse)
        case ast.Call():
            return _call(node, depth)
    raise BotrailError(f"an expression cannot have this kind of operation or value; {_WHAT_IT_HAS}")


def _call(node: ast.Call, depth: int) -> Formula:
    known = FUNCTIONS | DRAWS
    word = node.func.id if isinstance(node.func, ast.Name) else ""
    if word in _READERS:
        match node:
            case ast.Call(args=[ast.Constant(value=str() as name)], keywords=[]) if name:
                return Reference(name)
        raise BotrailError(f'{word} takes one name in quotes, such as {word}("door/open")')
    if word not in known:
        raise BotrailError(f"there is no function {word!r}; {suggestion(word, [*known, *_READERS])}")
    function = known[word]
    is_enough = len(node.args) >= len(function.parameters)
    if node.keywords or not is_enough or (len(node.args) > len(function.parameters) and not function.takes_more):
        raise BotrailError(f"write it as {word}({', '.join(function.parameters)}), with no names before the values")
    return Operation(word, tuple(_formula(argument, depth + 1) for argument in node.args))


def _shown(word: str, numbers: list[float]) -> str:
    texts = [f"{number:g}" for number in numbers]
    return f" {word} ".join(texts) if word in OPERATORS else f"{word}({', '.join(texts)})"
