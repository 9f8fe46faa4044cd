"""numba's `njit` for kernels that are quick to compile and to load.

They are cached and free of the interpreter's lock. They make no arrays, which saves compiling numpy
and counting references, so callers pass in all the room that is needed.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

helper: Any = register_jitable(**_OPTIONS)
"""For a function that kernels call."""
inlined: Any = njit(inline="always")
"""For one that becomes a part of each kernel that calls it."""


class _Cache(FunctionCache):
    """numba's own first imports all that compiling could need, which takes a third of a second.

    Code that is compiled already needs only the runtime, and the compiler sets itself up anyway.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


def kernel(function: Function, fastmath: bool | set[str] = False) -> Function:
    """Compile a function when it is first called. As in numpy, dividing by 0 raises nothing."""
    compiled: Any = njit(nogil=True, fastmath=fastmath, **_OPTIONS)(function)
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


def loose_kernel(fastmath: bool | set[str]) -> Callable[[Function], Function]:
    """A kernel that may round differently, by all of LLVM's fast-math rules or by those named."""
    return lambda function: kernel(function, fastmath)
