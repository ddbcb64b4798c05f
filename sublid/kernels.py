"""Compilation of the inner loops."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise; infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "nnan"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
f32 = np.float32


class _Cache(FunctionCache):
    """numba's cache, but quicker to load, and renewed when code that a kernel takes in has changed."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        called = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
        files = {__file__, *map(inspect.getfile, called)} - {inspect.getfile(function)}
        self._sources = sorted(zlib.crc32(Path(file).read_bytes()) for file in files)

    def _index_key(self, *key: Any) -> Any:
        return super()._index_key(*key), *self._sources

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Does not first import all that numba can compile, which takes half a second."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def kernel(function: F) -> F:
    """Compiles `function` with numba, cached wherever a folder can be written."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled._cache = _Cache(function) if hasattr(_Cache, "_load_overload") else FunctionCache(function)
    return cast(F, compiled)


def subroutine(function: F) -> F:
    """Compiles a function that only kernels call. It makes no array, which spares it counting references."""
    options = {**_OPTIONS, "_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(F, numba.njit(**options)(function))
