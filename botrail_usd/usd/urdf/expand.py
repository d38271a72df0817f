"""From a xacro file to the text of a URDF."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from botrail_usd.errors import BotrailError, suggestion
from botrail_usd.extras import install_hint
from botrail_usd.usd.urdf.elements import read_text
from botrail_usd.usd.urdf.resolve import find_package

_ARGUMENT = re.compile(r"""<xacro:arg\s[^<>]*?name\s*=\s*["']([^"']+)""")
# xacro keeps its state in its module.
_ONE_AT_A_TIME = threading.Lock()


def expand_xacro(file: Path, mappings: Mapping[str, object] | None) -> str:
    try:
        import xacro
        import xacrodoc
    except ImportError as error:
        raise BotrailError(f"{file}: xacro needs xacrodoc. Install it with: {install_hint('xacro')}") from error
    arguments, texts = _arguments(file, mappings), [read_text(file)]

    def parse_checked(text: str | None, filename: str = "") -> Any:
        # A missing file is left to xacro, since an include may be optional.
        if text is None and Path(filename).is_file():
            text = read_text(Path(filename))
            texts.append(text)
        return parse(text, filename)

    def find(package: str) -> str:
        if folder := find_package(package, file):
            return folder.as_posix()
        raise BotrailError(f"package {package!r} was not found; add its folder to ROS_PACKAGE_PATH")

    # xacro has no hook for included files, and xacrodoc would remember the packages of one robot for the next.
    with (
        _ONE_AT_A_TIME,
        _replaced(xacro, "parse", parse_checked) as parse,
        _replaced(xacrodoc.packages, "get_path", find),
    ):
        xacro.init_stacks(str(file.absolute()))
        try:
            document = xacrodoc.XacroDoc.from_string(texts[0], subargs=dict(arguments), resolve_packages=False)
            expanded: str = document.dom.toxml()
        except Exception as error:  # An expression can raise anything.
            raise BotrailError(f"{file}: {_problem(error, xacro.filestack)}") from error
        finally:
            xacro.init_stacks(None)
    _refuse_unused(file, arguments, "".join(texts))
    return expanded


def _arguments(file: Path, mappings: Mapping[str, object] | None) -> dict[str, str]:
    if mappings is None:
        return {}
    if not isinstance(mappings, Mapping) or not all(isinstance(name, str) for name in mappings):
        raise BotrailError(f"{file}: mappings must be a dict from argument names to values, not {mappings!r}")
    return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in mappings.items()}


def _refuse_unused(file: Path, arguments: dict[str, str], text: str) -> None:
    """xacro passes over a misspelt argument, which would give the default robot."""
    for name in arguments:
        if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text):
            raise BotrailError(
                f"{file}: no xacro argument named {name!r}; {suggestion(name, {*_ARGUMENT.findall(text)})}"
            )


def _problem(error: BaseException, open_files: list[str]) -> str:
    inside = f" in {open_files[-1]}" if len(open_files) > 1 else ""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, BotrailError):
            return str(cause)
        if isinstance(cause, RecursionError):
            return f"a macro or an include uses itself without end{inside}"
        cause = cause.__context__
    problem = " ".join(str(error).split())
    cure = "; give it in the mappings of Robot.from_xacro" if "Undefined substitution argument" in problem else ""
    return f"xacro cannot be expanded{inside}: {problem}{cure}"


@contextmanager
def _replaced(module: object, name: str, value: object) -> Iterator[Any]:
    original = getattr(module, name)
    setattr(module, name, value)
    try:
        yield original
    finally:
        setattr(module, name, original)
