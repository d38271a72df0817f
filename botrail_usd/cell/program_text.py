"""Terms as text and back. Text is parsed against the vocabulary and never evaluated."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from dataclasses import MISSING, fields
from functools import lru_cache
from typing import Any, TypeVar

from botrail_usd.cell import seq
from botrail_usd.cell.terms import Action, Assign, Combination, Condition, Expr, Term
from botrail_usd.errors import BadProgramText, BotrailError, suggestion
from botrail_usd.limits import MAX_NESTING

T = TypeVar("T")
# These optional arguments are written without their names.
_UNNAMED = ("value", "obj")
_EXPRESSION_NODES = (ast.Compare, ast.BinOp, ast.BoolOp, ast.UnaryOp)


def word_of(kind: type[Term]) -> str:
    """The word for a class of term: `move_to` for `MoveTo`."""
    return _snake_case(kind.__name__)


@lru_cache
def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def to_text(term: Term) -> str:
    """The call that makes the term, without the arguments that have their defaults."""
    if isinstance(term, Combination):
        return f"{word_of(type(term))}({', '.join(map(to_text, term.conditions))})"
    if isinstance(term, Expr):
        return f"expr({_literal(term.text)})"
    if isinstance(term, Assign) and isinstance(term.value, Expr):
        return f"assign({_literal(term.name)}, {_literal(term.value.text)})"
    arguments = []
    for entry in fields(term):
        value = getattr(term, entry.name)
        if entry.default is MISSING:
            arguments.append(_literal(value))
        elif value != entry.default:
            arguments.append(_literal(value) if entry.name in _UNNAMED else f"{entry.name}={_literal(value)}")
    return f"{word_of(type(term))}({', '.join(arguments)})"


def from_text(text: str, expect: Callable[[object], T], where: object) -> T:
    """Parses one call. `expect` is one of the `expect_` functions below."""
    try:
        return expect(_parse(text))
    except BotrailError as error:
        shown = text if len(text) < 200 else f"{text[:200]}..."
        raise BadProgramText(f"{where}: cannot read `{shown}`: {error}") from None


def expect_action(term: object) -> Action:
    if isinstance(term, Action):
        return term
    raise _unexpected(term, 'an action, such as start("belt")')


def expect_condition(term: object) -> Condition:
    if isinstance(term, Condition):
        return term
    raise _unexpected(term, 'a condition, such as signal("eye")')


def expect_term(term: object) -> Action | Condition:
    return term if isinstance(term, Action) else expect_condition(term)


def _unexpected(term: object, wanted: str) -> BotrailError:
    shown = to_text(term) if isinstance(term, Term) else repr(term)
    return BotrailError(f"expected {wanted}, not {shown}")


def _literal(value: Any) -> str:
    if isinstance(value, Expr):
        return to_text(value)
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return repr(value)


@lru_cache(maxsize=4096)
def _parse(text: str) -> Term:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip(), mode="eval")
    except SyntaxError as error:
        raise BotrailError(error.msg) from None
    except (ValueError, RecursionError, MemoryError):
        raise BotrailError("it is not program text") from None
    return _call(tree.body, 0)


def _call(node: ast.expr, depth: int) -> Term:
    # The innermost condition may hold one more call, of `expr`.
    if depth > MAX_NESTING + 1:
        raise BotrailError(f"conditions nest more than {MAX_NESTING} deep")
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
        hint = '; an expression is written as expr("n > 0")' if isinstance(node, _EXPRESSION_NODES) else ""
        raise BotrailError(f'it must be one call of the bt.seq vocabulary, such as signal("eye"), with no prefix{hint}')
    word = node.func.id
    if word not in seq.__all__:
        raise BotrailError(f"{word!r} is not in the bt.seq vocabulary; {suggestion(word, seq.__all__)}")
    arguments = [_argument(argument, depth) for argument in node.args]
    keywords = {keyword.arg or "**": _argument(keyword.value, depth) for keyword in node.keywords}
    if len(keywords) < len(node.keywords):
        raise BotrailError(f"{word} is given an argument twice")
    try:
        term: Term = getattr(seq, word)(*arguments, **keywords)
    except TypeError as error:
        raise BotrailError(str(error)) from None
    return term


def _argument(node: ast.expr, depth: int) -> Any:
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Call):
        return _call(node, depth + 1)
    try:
        if isinstance(node, ast.Dict) and depth < MAX_NESTING:
            pairs = zip(node.keys, node.values, strict=True)
            return {ast.literal_eval(key or node): _argument(item, depth + 1) for key, item in pairs}
        return ast.literal_eval(node)
    except BotrailError:
        raise
    except (ValueError, TypeError, RecursionError, OverflowError):
        raise BotrailError("an argument is not a number, a list, or a name in quotes") from None
