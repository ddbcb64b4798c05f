"""Compilation of the inner loops, through numba's public interface alone."""

import os
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features
from numba.extending import intrinsic, overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

# The float32 values in two vector registers. Any power of two from 4 is correct on any processor.
LANES = 32 if "+avx512f" in os.environ.get("NUMBA_CPU_FEATURES", get_host_cpu_features().flatten()) else 16
# Sums may be reordered so that loops vectorise; infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "nnan"},
    "error_model": "numpy",
}
_IMPORT = re.compile(r"^(?:from (\S+) )?import (\([^)]*\)|.*)", re.MULTILINE)
f32 = np.float32
instruction: Any = intrinsic  # kernels call one without its first argument


def kernel(function: F) -> F:
    """Compiles `function` with numba, cached wherever a folder can be written.

    numba files compiled code under the function's name and watches only the function's own file. So the name
    is made to tell the rest: the lane width, and the sources from which it may take code and constants.
    """
    function.__qualname__ += f"_{LANES}_{_checksum(function.__module__):08x}"
    try:
        return cast(F, numba.njit(nogil=True, cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(F, numba.njit(nogil=True, **_OPTIONS)(function))


def subroutine(function: F) -> F:
    """Makes `function` part of each kernel that calls it."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def borrowed(value: T) -> T:
    """An array, or a tuple of them, whose references numba does not count as it goes to a subroutine.

    Counting costs two atomic instructions an array and a call. Borrow only the arguments of a kernel that
    Python calls, and return nothing that is borrowed: it does not keep its memory alive.
    """
    return value


@overload(borrowed, strict=False)
def _borrowed(value: Any) -> Any:
    if isinstance(value, numba.types.Array) and value.layout == "C":
        return lambda value: numba.carray(_as_pointer(value.ctypes.data), value.shape, value.dtype)
    if not isinstance(value, numba.types.BaseTuple) or not len(value):
        return lambda value: value
    if isinstance(value, numba.types.BaseNamedTuple):
        return lambda value: type(value)(*borrowed(value[:]))
    return lambda value: (borrowed(value[0]),) + borrowed(value[1:])


@instruction
def _as_pointer(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return numba.types.voidptr(address), generate


@cache
def _checksum(module: str) -> int:
    """Of a module's source and of all that it imports from its own package, directly or not."""
    package, found, checksum = module.partition(".")[0], [module], 0
    for name in found:
        source, imported = _read(name)
        checksum = zlib.crc32(source, checksum)
        found += [each for each in imported if each.partition(".")[0] == package and each not in found]
    return checksum


@cache
def _read(name: str) -> tuple[bytes, list[str]]:
    """A loaded module's source, and the modules that its top level imports."""
    module, names = sys.modules[name], set()
    source = Path(str(module.__file__)).read_bytes()
    for origin, listed in _IMPORT.findall(source.decode()):
        parent = resolve_name(origin, module.__package__)
        names |= {parent, *(f"{parent}.{word}".lstrip(".") for word in re.findall(r"[\w.]+", listed))}
    return source, sorted(each for each in names if getattr(sys.modules.get(each), "__file__", None))
