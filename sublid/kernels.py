"""Compilation of the inner loops.

numba renews a kernel's cached code only when the kernel's own file changes. After editing a function
that kernels of other files call, delete the `*.nbi` files under `__pycache__`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise; infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "nnan"},
    "error_model": "numpy",
}
f32 = np.float32


def kernel(function: F) -> F:
    """Compiles `function` with numba, cached wherever a folder can be written."""
    options = {**_OPTIONS, "nogil": True, "no_cfunc_wrapper": True}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(F, numba.njit(**options)(function))


def subroutine(function: F) -> F:
    """Compiles a function that only kernels call. It makes no array, which spares it counting references."""
    options = {
        **_OPTIONS,
        "_nrt": False,
        "forceinline": True,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return cast(F, numba.njit(**options)(function))
