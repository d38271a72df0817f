"""Writes docs/api.md from `botrail_usd.__all__` and the types that those hand back: `make docs`."""

import ast
import dataclasses
import inspect
import re
import sys
import textwrap
import typing
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import botrail_usd as bt
from botrail_usd.cell import terms

DOCS = Path(__file__).resolve().parents[1]
INTRODUCTION = """\
# Python API reference

<!-- Written by `make docs` from the docstrings. Edit those. -->

After `import botrail_usd as bt`. The types without `bt.` are what calls give back; they are not imported or made by
hand. Everything is in metres, kilograms, seconds and radians, with Z up and quaternions in xyzw order.
"""
FIRST = (
    "Scene",
    "Robot",
    "seq",
    "parts",
    "tools",
    "patterns",
    "Physics",
    "Timeline",
    "LiveRollout",
    "Plugin",
    "sweep",
    "studio",
    "serve",
    "capture",
    "gym",
)
# The other classes are made by the toolkit, so their constructors are not public.
CONSTRUCTED = (bt.Scene, bt.Physics, bt.gym.CellEnv, bt.gym.CellVectorEnv)
# Unions of classes that users only pass along.
WORDS = {
    "Action": "What a step fires on entry. The functions of `bt.seq` make them.",
    "Condition": "What ends a step or chooses a branch. The functions of `bt.seq` make them.",
}


def entries() -> dict[str, Any]:
    """Each public name, and then each type that can be reached through what they return, by its title."""
    found = {f"bt.{name}": getattr(bt, name) for name in dict.fromkeys((*FIRST, *bt.__all__))}
    in_gym = {name: getattr(bt.gym, name) for name in bt.gym.__all__}
    found |= {f"bt.gym.{name}": kind for name, kind in in_gym.items() if inspect.isclass(kind)}
    waiting = list(found.values())
    for entry in waiting:
        waiting += [kind for kind in dict.fromkeys(_handed_back(entry)) if kind not in waiting]
    return found | {kind.__name__: kind for kind in sorted(waiting[len(found) :], key=lambda kind: kind.__name__)}


def members(entry: Any) -> dict[str, Any]:
    """The public functions, methods and properties, in the order of the source, less those under `Attributes:`."""
    if inspect.ismodule(entry):
        functions = {name: getattr(entry, name) for name in entry.__all__ if inspect.isfunction(getattr(entry, name))}
        return dict(sorted(functions.items(), key=lambda item: item[1].__code__.co_firstlineno))
    found: dict[str, Any] = {}
    for owner in _owners(entry):
        for name, member in vars(owner).items():
            if not name.startswith("_") and inspect.isfunction(_function(member)):
                found.setdefault(name, member)
    described = re.findall(r"^    (\w+): ", docstring(entry).partition("Attributes:")[2], re.MULTILINE)
    return {name: member for name, member in found.items() if name not in described}


def docstring(thing: Any) -> str:
    """Its own, and not the one that Python makes up for a dataclass."""
    if inspect.ismodule(thing):
        return inspect.getdoc(thing) or ""
    return ast.get_docstring(_syntax(_function(thing))) or ""


def page() -> str:
    aliases: dict[str, str] = {}
    titled = entries()
    contents = ", ".join(f"[{title}](#{title.replace('.', '').lower()})" for title in titled)
    blocks = [block for title, entry in titled.items() for block in _section(title, entry, aliases)]
    rows = "".join(f"\n| `{name}` | `{_cell(meaning)}` |" for name, meaning in sorted(aliases.items()))
    rows += "".join(f"\n| `{name}` | {meaning} |" for name, meaning in WORDS.items())
    blocks += ["## Names in signatures", f"| Name | Stands for |\n|---|---|{rows}"]
    return "\n\n".join([INTRODUCTION.strip(), contents, *filter(None, blocks)]) + "\n"


def _section(title: str, entry: Any, aliases: dict[str, str]) -> Iterator[str]:
    yield f"## {title}"
    if inspect.isfunction(entry):
        yield f"`{title}{_signature(entry, aliases)}`"
    elif entry in CONSTRUCTED:
        yield f"`{title}({_constructor(entry, aliases)})`"
    elif inspect.isclass(entry) and issubclass(entry, Exception):
        yield f"A `{entry.__base__.__name__}`."
    yield _markdown(docstring(entry))
    if inspect.isclass(entry) and entry not in CONSTRUCTED and (fields := _fields(entry, aliases)):
        yield f"{'Keys' if typing.is_typeddict(entry) else 'Fields'}: {', '.join(f'`{field}`' for field in fields)}"
    public = members(entry)
    # Scene and LiveRollout are made of one base class for each topic.
    by_topic = len(_owners(entry)) > 2 and bool(public)
    topics = sorted(_owners(entry), key=lambda owner: docstring(owner) != docstring(entry))
    for owner in topics if by_topic else [None]:
        own = {name: member for name, member in public.items() if owner is None or vars(owner).get(name) is member}
        if owner and own and docstring(owner) != docstring(entry):
            yield f"### {docstring(sys.modules[owner.__module__]).removesuffix('.')}"
            yield _markdown(docstring(owner))
        for name, member in own.items():
            prefix = f"{entry.__name__}." if isinstance(member, classmethod) else ""
            described = textwrap.indent(_markdown(docstring(member)), "  ")
            yield f"- **`{prefix}{name}`**`{_signature(member, aliases)}`\n\n{described}".rstrip()


def _owners(entry: Any) -> list[type]:
    return [owner for owner in getattr(entry, "__mro__", ()) if owner.__module__.startswith("botrail_usd.")]


def _function(member: Any) -> Any:
    if isinstance(member, property):
        return member.fget
    return member.func if isinstance(member, cached_property) else getattr(member, "__func__", member)


def _shown_fields(kind: type) -> list[str]:
    hidden = (
        {field.name for field in dataclasses.fields(kind) if not field.repr} if dataclasses.is_dataclass(kind) else ()
    )
    return [name for name in inspect.get_annotations(kind) if not name.startswith("_") and name not in hidden]


def _handed_back(entry: Any) -> Iterator[type]:
    functions = [entry] if inspect.isfunction(entry) else map(_function, members(entry).values())
    hints = [function.__annotations__.get("return") for function in functions]
    if inspect.isclass(entry):
        hints += [entry.__annotations__[name] for name in _shown_fields(entry)]
    for hint in hints:
        # A name in quotes is a class of the same module, or another library's.
        kind = (
            getattr(inspect.getmodule(entry), hint, None) if isinstance(hint, str) else typing.get_origin(hint) or hint
        )
        if hint not in (terms.Action, terms.Condition):
            hints += typing.get_args(hint)
        # `Condition | None` is one flat union, in which the words are no longer together.
        if inspect.isclass(kind) and kind in _owners(kind) and kind not in typing.get_args(terms.Condition):
            yield kind


@cache
def _syntax(thing: Any) -> Any:
    return ast.parse(inspect.getsource(thing)) if inspect.ismodule(thing) else _definition(thing)


def _definition(thing: Any) -> ast.AST:
    node = _syntax(sys.modules[thing.__module__])
    for name in thing.__qualname__.split("."):
        node = next(child for child in node.body if getattr(child, "name", None) == name)
    return node


def _signature(member: Any, aliases: dict[str, str]) -> str:
    function = _function(member)
    returned = _annotation(_syntax(function).returns, sys.modules[function.__module__], aliases)
    if isinstance(member, property | cached_property):
        return f": {returned}"
    return f"({_parameters(function, _syntax(function), aliases)}){'' if returned == 'None' else f' -> {returned}'}"


def _constructor(kind: type, aliases: dict[str, str]) -> str:
    return _parameters(kind, _syntax(kind if dataclasses.is_dataclass(kind) else kind.__init__), aliases)


def _parameters(called: Callable[..., Any], syntax: ast.AST, aliases: dict[str, str]) -> str:
    written, module = _annotations(syntax), sys.modules[called.__module__]
    listed, starred = [], False
    for name, parameter in inspect.signature(called).parameters.items():
        if name in ("self", "cls"):
            continue
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        if parameter.kind == parameter.KEYWORD_ONLY and not starred:
            listed.append("*")
        starred = parameter.kind in (parameter.VAR_POSITIONAL, parameter.KEYWORD_ONLY)
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        listed.append(f"{stars}{name}: {_annotation(written[name], module, aliases)}{default}")
    return ", ".join(listed)


def _fields(kind: type, aliases: dict[str, str]) -> list[str]:
    written, module = _annotations(_syntax(kind)), sys.modules[kind.__module__]
    return [f"{name}: {_annotation(written[name], module, aliases)}" for name in _shown_fields(kind)]


def _annotations(syntax: Any) -> dict[str, Any]:
    """As they are written, since at run time an alias such as `Vector` has lost its name."""
    if isinstance(syntax, ast.ClassDef):
        return {ast.unparse(line.target): line.annotation for line in syntax.body if isinstance(line, ast.AnnAssign)}
    return {node.arg: node.annotation for node in ast.walk(syntax.args) if isinstance(node, ast.arg)}


def _annotation(node: ast.expr, module: ModuleType, aliases: dict[str, str]) -> str:
    """Its text, without our modules' names. The aliases in it are added to `aliases`."""
    text = node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ast.unparse(node)
    for qualifier, name in re.findall(r"(?:(\w+)\.)?(\w+)", text):
        home = getattr(module, qualifier, None) if qualifier else module
        if inspect.ismodule(home) and home.__name__.startswith("botrail_usd."):
            text = text.replace(f"{qualifier}.{name}", name)
            _note_alias(name, home, aliases)
    return text


def _note_alias(name: str, module: ModuleType, aliases: dict[str, str]) -> None:
    if name in WORDS:
        return
    for line in _syntax(module).body:
        match line:
            case ast.ImportFrom(module=str(home), names=names) if home.startswith("botrail_usd."):
                if name in (imported.name for imported in names):
                    _note_alias(name, sys.modules[home], aliases)
            case ast.Assign([ast.Name(target)], value) | ast.AnnAssign(ast.Name(target), _, value) if target == name:
                aliases[name] = _annotation(value, module, aliases)


def _markdown(doc: str) -> str:
    """An `Args:` or `Attributes:` section becomes a list."""
    text, _, section = (*re.split(r"^(Args|Attributes):\n", doc, flags=re.MULTILINE), "", "")[:3]
    items = re.split(r"^    (\w+): ", section, flags=re.MULTILINE)[1:]
    pairs = zip(items[::2], items[1::2], strict=True)
    return (text + "\n".join(f"- `{name}`: {' '.join(words.split())}" for name, words in pairs)).strip()


def _cell(code: str) -> str:
    return code.replace("|", "\\|")


if __name__ == "__main__":
    (DOCS / "api.md").write_text(page(), encoding="utf-8")
