"""The user's metrics and plugins: telling when they have changed, and sending them to where their files are not."""

import dis
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from botrail_usd.errors import BotrailError

_PACKAGE = Path(__file__).parents[1]


class Fingerprint:
    """A hash of an object, with the code and values that it reaches, which is the same in every run.

    A pickle will not do: it holds only the name of an importable function, and it holds line numbers and random ids.
    """

    def __init__(self, value: Any) -> None:
        self.modules: set[str] = set()
        self._open: list[int] = []
        self._done: dict[int, tuple[Any, str]] = {}
        self.digest = self._of(value)

    def _of(self, value: Any) -> str:
        if id(value) in self._open:
            return "cycle"
        if id(value) not in self._done:
            self._open.append(id(value))
            content = value if type(value) is bytes else repr(self._parts(value)).encode()
            # The value is kept, so that no other gets its id.
            self._done[self._open.pop()] = value, hashlib.sha256(content).hexdigest()
        return self._done[id(value)][1]

    def _parts(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, complex, str):
            return value
        if type(value) in (list, tuple):
            return type(value).__name__, [self._of(item) for item in value]
        if type(value) is dict:
            return "dict", [self._of(item) for item in value.items()]
        if isinstance(value, set | frozenset):
            return "set", sorted(map(self._of, value))
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, self._of(value.co_consts)
        if isinstance(value, FunctionType | ModuleType | type):
            return self._definition(value)
        if isinstance(value, property):
            return self._of(value.fget)
        if hasattr(value, "__wrapped__"):
            return self._of(value.__wrapped__)
        try:
            reduced = value.__reduce_ex__(4)
            return reduced if isinstance(reduced, str) else [self._of(_settled(part)) for part in reduced]
        except Exception:
            return type(value).__qualname__

    def _definition(self, value: Any) -> Any:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        # What a library's function encloses may be the user's.
        enclosed = self._of(list(_enclosed(value))) if isinstance(value, FunctionType) else None
        if not _is_users(module):
            version = getattr(sys.modules.get(module.partition(".")[0]), "__version__", None)
            return module, getattr(value, "__qualname__", None), str(version), enclosed
        self.modules.add(module)
        if isinstance(value, FunctionType):
            used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
            return enclosed, self._of((value.__code__, value.__defaults__, value.__kwdefaults__, used))
        members = {name: each for name, each in vars(value).items() if not name.startswith("__") or callable(each)}
        return self._of((members, getattr(value, "__bases__", ())))


def shipped(value: Any, modules: set[str]) -> bytes:
    """Pickles what is in the user's own `modules` by value. If one cannot be, the workers have to import it."""
    with suppress(Exception), ExitStack() as stack:
        for name in (modules & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return bytes(cloudpickle.dumps(value))
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        reason = str(error).partition("\n")[0]
        raise BotrailError(
            f"a metric or plugin cannot be sent to another process ({reason}); "
            "it must not hold a Scene, a stage, an open file or the like"
        ) from error


@cache
def toolkit_digest() -> str:
    """Of our own source, which in a checkout changes while the version stays."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(_PACKAGE.rglob("*.py")))).hexdigest()


def _is_users(name: str | None) -> bool:
    if name not in sys.modules or name == "__main__":
        return True
    file = getattr(sys.modules[name], "__file__", None)
    return file is not None and not any(map(Path(file).is_relative_to, _libraries()))


@cache
def _libraries() -> list[str | Path]:
    return [_PACKAGE, sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]


def _names(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        # A variable that is not assigned yet has an empty cell.
        with suppress(ValueError):
            yield cell.cell_contents


def _settled(part: Any) -> Any:
    return list(part) if isinstance(part, Iterator) else part
