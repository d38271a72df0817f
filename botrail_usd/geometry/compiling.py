"""The decorators that compile kernels with numba. Each one keeps the function's type and caches the machine code.

Kernels read groups of arrays from named tuples. On each call from Python, though, numba takes most of a microsecond
longer to type a named tuple than a plain one. So a kernel that runs in every tick takes the group as a plain tuple
and names it in its first line, which costs nothing.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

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


def _compiled(function: Function, **options: bool | str) -> Function:
    return cast(Function, njit(cache=True, **options)(function))
