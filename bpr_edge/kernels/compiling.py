"""The one way in which hot loops are compiled and cached."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.codegen import get_host_cpu_features
from numba.extending import register_jitable

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# AVX-512, on the processor that Numba compiles for.
_FEATURES = vars(numba.config)["CPU_FEATURES"]
HAS_WIDE_REGISTERS = "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES)
# Serial and without the GIL: callers bring their own threads, which is safe under any server.
_FLAGS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_STEP_FLAGS: dict[str, Any] = {**_FLAGS, "forceinline": True, "no_cpython_wrapper": True}
_BORROWING_STEP_FLAGS: dict[str, Any] = {**_STEP_FLAGS, "_nrt": False}


class _Watcher(event.Listener):
    """Knows whether a kernel is being compiled, and logs the first time that one was not in the cache."""

    has_compiled = False
    _depth = 0

    @property
    def is_compiling(self) -> bool:
        return self._depth > 0

    def on_start(self, compiling: event.Event) -> None:
        self._depth += 1  # Numba's own lock is held.
        if not self.has_compiled and compiling.data["dispatcher"].__module__.startswith("bpr_edge."):
            self.has_compiled = True
            logging.getLogger(__name__).info("Compiling for this machine, this once.")

    def on_end(self, compiling: event.Event) -> None:
        self._depth -= 1


COMPILER = _Watcher()
event.register("numba:compile", COMPILER)


def kernel(function: Function, **flags: Any) -> Function:
    """Compile a loop that Python calls, and keep its machine code on disk."""
    compiled = numba.njit(**_FLAGS, **flags)(function)
    with suppress(RuntimeError):  # Numba found no writable folder.
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def borrowing_kernel(function: Function) -> Function:
    """A `kernel` that makes no array of its own, and so need not count references on every row."""
    return kernel(function, _nrt=False)


def step(function: Function) -> Function:
    """Compile a part of a kernel. It is merged into its callers and cannot be called from Python."""
    return cast(Function, numba.njit(**_STEP_FLAGS)(function))


def borrowing_step(function: Function) -> Function:
    """A `step` that neither makes nor returns an array. Counting references would cost more than its work."""
    return cast(Function, numba.njit(**_BORROWING_STEP_FLAGS)(function))


def shared_step(function: Function) -> Function:
    """A `step` that Python can call too, as the plain function that it is."""
    return cast(Function, register_jitable(forceinline=True)(function))
