"""The decorators that compile kernels with numba. Each one keeps the function's type and caches the machine code.

Kernels read groups of arrays from named tuples. On each call from Python, though, numba takes most of a microsecond
longer to type a named tuple than a plain one. So a kernel that runs in every tick takes the group as a plain tuple
and names it in its first line, which costs nothing.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """A kernel that allocates nothing. It has no reference counting, which would cost more than the arithmetic."""
    return _compiled(function, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)


def inner_kernel(function: Function) -> Function:
    """A kernel that only other kernels may call: leaving out its Python entry point shortens the first run."""
    return _compiled(function, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)


def allocating_kernel(function: Function) -> Function:
    """A kernel that may create arrays and return them."""
    return _compiled(function)


def threaded_kernel(function: Function) -> Function:
    """A kernel that may create arrays, and lets other threads run meanwhile."""
    return _compiled(function, error_model="numpy", nogil=True)


def inlined_kernel(function: Function) -> Function:
    """A kernel that is compiled as part of each kernel that calls it, with the caller's options."""
    return _compiled(function, inline="always")


class RepeatedCall(Generic[Function]):
    """A kernel that one caller runs in every tick, through `call`, with arguments whose types never change.

    A plain call works out those types each time. With many arrays, that takes longer than the tick's arithmetic.
    """

    def __init__(self, compiled: Function) -> None:
        self._compiled: Any = compiled
        self.call = cast(Function, self._first_call)

    def _first_call(self, *arguments: object) -> object:
        result = self._compiled(*arguments)
        # If the kernel is compiled for only one set of types, that is the one which has just run.
        versions = list(self._compiled.overloads.values())
        self.call = versions[0].entry_point if len(versions) == 1 else self._compiled
        return result


def _compiled(function: Function, **options: bool | str) -> Function:
    return cast(Function, njit(cache=True, **options)(function))
