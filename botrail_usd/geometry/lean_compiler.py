"""Has numba do less for each kernel, which takes a third off the first run.

numba optimises each function three times, and compiles it again for each whole number that a caller spells out. Neither
makes our kernels faster. This leans on numba's private names, so each use first looks whether they are still there.
Where they are not, compiling is only slower.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _OptimisedOnce(JITCodeLibrary):  # type: ignore[misc]  # numba is untyped.
    level = 2

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = str(self.codegen.target_data)

    def _optimize_final_module(self) -> None:
        # llvmlite has had the builder since 0.44.
        if not (hasattr(llvm, "create_pass_builder") and hasattr(self.codegen, "_tm")):
            super()._optimize_final_module()
            return
        options = llvm.create_pipeline_tuning_options(speed_level=self.level)
        options.loop_vectorization = False
        options.slp_vectorization = False
        builder = llvm.create_pass_builder(self.codegen._tm, options)  # noqa: SLF001
        builder.getModulePassManager().run(self._final_module, builder)


class LeanCompiler(Compiler):  # type: ignore[misc]
    """For kernels with no reference counts, as it leaves out the pass that prunes those."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _OptimisedOnce(self.state.targetctx.codegen(), function.__qualname__)
        if self.state.flags.no_cpython_wrapper and self.state.flags.no_cfunc_wrapper:
            # It is optimised again as a part of each kernel that calls it.
            self.state.library.level = 1
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def compile_once_for_all_numbers(dispatcher: Any) -> None:
    """Calls from other kernels then share one version, whether an argument is a variable or a constant."""
    template_for = getattr(dispatcher, "get_call_template", None)
    if template_for is None:
        return

    def without_constants(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return template_for(tuple(map(types.unliteral, arguments)), keywords)

    dispatcher.get_call_template = without_constants
