"""Compilation of the inner loops, and the vectorisable exp and log that they use."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise; infinities keep their meaning.
_FAST = {"reassoc", "contract", "arcp", "nsz", "nnan"}
f32 = np.float32


def kernel(function: F) -> F:
    """Compiles `function` with numba, cached wherever a folder can be written."""
    options: dict[str, Any] = {"fastmath": _FAST, "error_model": "numpy", "nogil": True}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(F, numba.njit(**options)(function))


def _bit_cast(source: Any, target: Any) -> Any:
    def typing(context: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return intrinsic(typing)


_as_float = _bit_cast(numba.int32, numba.float32)
_as_integer = _bit_cast(numba.float32, numba.int32)


@numba.njit(inline="always", fastmath=_FAST)
def fast_exp(x: Any) -> Any:
    """exp of a float32 that is at most 0, within 1e-5 of its value; never below 2**-60."""
    power = max(x * f32(1.442695041), f32(-60.0))
    whole = np.floor(power + f32(0.5))
    r = (power - whole) * f32(0.693147181)
    series = f32(1 / 24) + r * f32(1 / 120)
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * series)))
    return series * _as_float(np.int32((whole + f32(127)) * f32(2**23)))


@numba.njit(inline="always", fastmath=_FAST, error_model="numpy")
def fast_log(x: Any) -> Any:
    """Natural log of a positive, normal float32, within 2e-6."""
    bits = _as_integer(x)
    exponent = np.int32((bits - 0x3F3504F3) >> 23)
    mantissa = _as_float(np.int32(bits - (exponent << 23)))
    z = (mantissa - f32(1)) / (mantissa + f32(1))
    series = f32(2) + z * z * (f32(2 / 3) + z * z * (f32(2 / 5) + z * z * f32(2 / 7)))
    return f32(exponent) * f32(0.693147181) + z * series
