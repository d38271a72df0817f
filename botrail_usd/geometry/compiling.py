"""The decorators that compile kernels with numba. Each one keeps the function's type and caches the machine code.

Kernels read groups of arrays from named tuples. On each call from Python, though, numba takes most of a microsecond
longer to type a named tuple than a plain one. So a kernel that runs in every tick takes the group as a plain tuple
and names it in its first line, which costs nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar, cast

from llvmlite import binding as llvm
from numba import cfunc, njit, types

from botrail_usd.geometry.lean_compiler import LeanCompiler, compile_once_for_all_numbers

Function = TypeVar("Function", bound=Callable[..., Any])

_LEAN: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "pipeline_class": LeanCompiler}


def kernel(function: Function) -> Function:
    """A kernel that allocates nothing. It has no reference counting, which would cost more than the arithmetic."""
    return _compiled(function, **_LEAN, no_cfunc_wrapper=True)


def inner_kernel(function: Function) -> Function:
    """A kernel that only other kernels may call: leaving out its Python entry point shortens the first run."""
    return _compiled(function, **_LEAN, no_cfunc_wrapper=True, no_cpython_wrapper=True)


def allocating_kernel(function: Function) -> Function:
    """A kernel that may create arrays and return them."""
    return _compiled(function)


def threaded_kernel(function: Function) -> Function:
    """A kernel that may create arrays, and lets other threads run meanwhile."""
    return _compiled(function, error_model="numpy", nogil=True)


def inlined_kernel(function: Function) -> Function:
    """An inner kernel whose code is put into each caller, where passing its arguments would cost more than its work."""
    return _compiled(function, **_LEAN, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)


class SharedKernel:
    """A large kernel that its callers reach by its address. Any other kernel is compiled again into each caller.

    It takes only numbers and pointers. `load` must have been called before a kernel that uses `entry` runs.

    Attributes:
        entry: What other kernels call.
    """

    def __init__(self, function: Callable[..., Any], signature: Any) -> None:
        self._function = function
        self._signature = signature
        self._symbol = f"{function.__module__}.{function.__name__}"
        self._compiled = None
        self.entry: Callable[..., Any] = types.ExternalFunction(self._symbol, signature)

    def load(self) -> None:
        if self._compiled is None:
            # To view a pointer as an array takes reference counting, though there is nothing to count.
            compiled = cfunc(self._signature, cache=True, **(_LEAN | {"_nrt": True}))(self._function)
            llvm.add_symbol(self._symbol, compiled.address)
            self._compiled = compiled


def shared_kernel(signature: Any) -> Callable[[Callable[..., Any]], SharedKernel]:
    return partial(SharedKernel, signature=signature)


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


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher = njit(cache=True, **options)(function)
    compile_once_for_all_numbers(dispatcher)
    return cast(Function, dispatcher)
