"""The shortcuts of `lean_compiler` lean on numba's insides, so a new numba may undo them without a word."""

import numpy as np

from botrail_usd.geometry import lean_compiler
from botrail_usd.geometry.compiling import _LEAN, njit


def test_a_kernel_is_optimised_once_and_compiled_once_for_all_numbers(monkeypatch):
    optimised = []
    optimise = lean_compiler._OptimisedOnce._optimize_final_module
    monkeypatch.setattr(
        lean_compiler._OptimisedOnce, "_optimize_final_module", lambda library: optimised.append(optimise(library))
    )

    @njit(**_LEAN)
    def entry(table, row):
        return table[row]

    lean_compiler.compile_once_for_all_numbers(entry)

    @njit(**_LEAN)
    def total(table, row):
        return entry(table, 0) + entry(table, 1) + entry(table, row)

    assert total(np.array([1.0, 2.0, 4.0]), 2) == 7.0
    assert len(entry.signatures) == 1
    assert len(optimised) == 2
