"""A numba type for LANES float32 values, which kernels keep in two of the processor's vector registers.

It has `+`, `-`, `*` and `/`, and the functions below. Nothing here checks an index.
"""

import operator
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from sublid.arrays import Floats
from sublid.kernels import kernel


def _has_wide_registers() -> bool:
    """Asks what numba asks, so that cached code and LANES always agree."""
    features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    return "+avx512f" in (binding.get_host_cpu_features().flatten() if features is None else features)


LANES = 32 if _has_wide_registers() else 16
LOG_2 = float(np.log(2))
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_FUSE = ["contract"]  # an instruction with no flags would take its kernel's, which let sums be reordered
# Minimax fits, highest power first: 2**r for |r| <= 1/2, and log2(1 + r) for 1 + r from √½ to √2.
_EXP2 = (0.0095828527, 0.055906424, 0.24024099, 0.69312419, 1.0)
_LOG2 = (-0.20659158, 0.32215469, -0.36748998, 0.47934803, -0.72113186, 1.4427135, 0.0)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float's lowest bits
_BITS_OF_ROOT_HALF = 0x3F3504F3


class _VectorType(numba.types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_VECTOR = _VectorType("vector")
_instruction: Any = intrinsic  # kernels call one without its first argument


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    if kind.dtype != numba.float32 or kind.layout != "C":
        raise TypeError("vectors come from contiguous float32 arrays")
    array = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(
        context, builder, kind, array, cgutils.unpack_tuple(builder, arguments[1])
    )
    return builder.bitcast(first, _FLOATS.as_pointer())


@_instruction
def load(typing: Any, array: Any, index: Any) -> Any:
    """The LANES values that start at `array[index]`."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, *call), align=4)

    return _VECTOR(array, numba.types.UniTuple(numba.intp, array.ndim)), generate


@_instruction
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return numba.void(array, numba.types.UniTuple(numba.intp, array.ndim), _VECTOR), generate


@_instruction
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_floats(0), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _integers(0))

    return _VECTOR(numba.float32), generate


@_instruction
def lane_sum(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(reduce, [ir.FloatType()(0), arguments[0]], fastmath=["reassoc"])

    return numba.float32(_VECTOR), generate


def _floats(value: float) -> Any:
    return _FLOATS([float(value)] * LANES)


def _integers(value: int) -> Any:
    return _INTEGERS([value] * LANES)


def _polynomial(builder: Any, coefficients: tuple[float, ...], x: Any) -> Any:
    value = _floats(coefficients[0])
    for coefficient in coefficients[1:]:
        value = builder.fadd(builder.fmul(value, x, flags=_FUSE), _floats(coefficient), flags=_FUSE)
    return value


def _minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _exp2(builder: Any, x: Any) -> Any:
    """2**x within 3e-6 of its value, for x below 127; never under 2**-60."""
    x = _maximum(builder, x, _floats(-60))
    rounded = builder.fadd(x, _floats(_ROUNDER), flags=_FUSE)
    rest = builder.fsub(x, builder.fsub(rounded, _floats(_ROUNDER), flags=_FUSE), flags=_FUSE)
    exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), _integers(23))
    mantissa = builder.bitcast(_polynomial(builder, _EXP2, rest), _INTEGERS)
    return builder.bitcast(builder.add(mantissa, exponent), _FLOATS)


def _log2(builder: Any, x: Any) -> Any:
    """log2 of a positive, normal number, within 3e-6."""
    bits = builder.bitcast(x, _INTEGERS)
    exponent = builder.ashr(builder.sub(bits, _integers(_BITS_OF_ROOT_HALF)), _integers(23))
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _integers(23))), _FLOATS)
    rest = builder.fsub(mantissa, _floats(1), flags=_FUSE)
    return builder.fadd(builder.sitofp(exponent, _FLOATS), _polynomial(builder, _LOG2, rest), flags=_FUSE)


def _unary(emit: Any) -> Any:
    return _instruction(lambda typing, x: (_VECTOR(_VECTOR), lambda _, builder, __, xs: emit(builder, *xs)))


def _binary(emit: Any) -> Any:
    signature = _VECTOR(_VECTOR, _VECTOR)
    return _instruction(lambda typing, a, b: (signature, lambda _, builder, __, xs: emit(builder, *xs)))


def _define_operator(symbol: Any, instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _VECTOR else None)


exp2, log2, minimum, maximum = _unary(_exp2), _unary(_log2), _binary(_minimum), _binary(_maximum)
_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@kernel
def aligned(rows: int) -> Floats:
    """Uninitialised vectors [rows, LANES], none of which straddles a cache line."""
    spacious = np.empty(rows * LANES + 16, np.float32)
    start = -np.int64(spacious.ctypes.data) % 64 // 4
    return spacious[start : start + rows * LANES].reshape(rows, LANES)
