"""The undocumented parts of numba that the package uses. pyproject.toml bounds numba's version for them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba.core import event, serialize, types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.datamodel import register_default
from numba.core.datamodel.models import TupleModel
from numba.core.runtime import rtsys


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """LLVM IR that is only linked into callers, each of which optimises it and generates its machine code.

    numba would also do both for the callee alone, and so once for each level of a chain of calls.
    """

    codegen = SimpleNamespace(set_env=lambda *_: None)  # there is no loaded code to hold the environment

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CompactLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Machine code at optimisation level 2, without unrolled or interleaved loops."""

    def _optimize_final_module(self) -> None:
        for level in (0, 2):  # as numba does: inline, prune reference counting, then optimise
            options = llvm.create_pipeline_tuning_options(level)
            options.loop_unrolling = options.loop_interleaving = options.slp_vectorization = False
            options.loop_vectorization = True
            builder = llvm.create_pass_builder(self.codegen._tm, options)
            passes = builder.getModulePassManager()
            passes.add_refprune_pass()
            passes.run(self._final_module, builder)


_compile_function = Compiler.compile_extra


def _compile_callee(compiler: Any, function: Callable[..., Any]) -> Any:
    state = compiler.state
    if state.library is None and state.flags.no_cpython_wrapper:
        state.library = _LinkOnlyLibrary(state.targetctx.codegen(), function.__qualname__)
    return _compile_function(compiler, function)


class _KernelCompiler(Compiler):  # type: ignore[misc]
    """Makes link-only whatever Python cannot call, including numba's `np.empty`, `min` and so on."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        # numba's global lock is held, so no other thread's compilation is affected.
        previous, Compiler.compile_extra = Compiler.compile_extra, _compile_callee
        try:
            return _compile_callee(self, function)
        finally:
            Compiler.compile_extra = previous


class _CompactCompiler(_KernelCompiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _CompactLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


DEFAULT_OPTIONS = {"no_cfunc_wrapper": True, "pipeline_class": _KernelCompiler}
WITHOUT_LOOP_UNROLLING = {"pipeline_class": _CompactCompiler}
WITHOUT_PYTHON_WRAPPER = {"no_cpython_wrapper": True}
WITHOUT_REFERENCE_COUNTING = {"_nrt": False}


class _AggregateModel(TupleModel):  # type: ignore[misc]
    """Passes a tuple as one LLVM value. numba passes each scalar in it, hundreds for a tuple of arrays."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, _builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


@register_default(types.NamedTuple)  # type: ignore[untyped-decorator]
def _create_tuple_model(manager: Any, tuple_type: Any) -> Any:
    """Other packages' tuples keep the calling convention that their cached code has."""
    is_own = tuple_type.instance_class.__module__.startswith("indexer.")
    return (_AggregateModel if is_own else TupleModel)(manager, tuple_type)


# numba calls this Python function for each array that a kernel returns. A pending Ctrl-C is raised inside it,
# and then lost, leaving a null item in the returned tuple. A hit in `cache` runs no Python code.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


class _LightweightCache(FunctionCache):  # type: ignore[misc]
    """Skips loading the compiler before a cached kernel, which takes a third of a short command's time."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def enable_disk_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Cache `dispatcher` on disk, as `cache=True` does, unless its code exists only within its callers."""
    if not dispatcher.targetoptions.get("no_cpython_wrapper"):
        dispatcher._cache = _LightweightCache(function)


def observe_compilation(callback: Callable[[], None]) -> AbstractContextManager[object]:
    """Within the context, call `callback` whenever a kernel that is not cached starts to compile."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: event.Event) -> None:
            callback()

        def on_end(self, _: event.Event) -> None:
            pass

    return event.install_listener("numba:compile", Listener())  # type: ignore[no-any-return]
