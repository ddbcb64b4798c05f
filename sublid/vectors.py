"""A numba type for LANES float32 values, which kernels keep in two of the processor's vector registers.

It has `+`, `-`, `*` and `/`, and the functions below. Nothing here checks an index.
"""

import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import models, overload, register_model

from sublid.arrays import Floats
from sublid.kernels import LANES, instruction, kernel, subroutine

LOG_2 = float(np.log(2))
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_QUAD = ir.VectorType(ir.FloatType(), 4)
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


def _offset(builder: Any, shape: Any, index: Any) -> Any:
    offset = builder.extract_value(index, 0)
    for axis in range(1, len(index.type)):
        offset = builder.mul(offset, builder.extract_value(shape, axis))
        offset = builder.add(offset, builder.extract_value(index, axis))
    return offset


def _pointer(builder: Any, address: Any, offset: Any, kind: Any = _FLOATS) -> Any:
    values = builder.inttoptr(address, ir.FloatType().as_pointer())
    return builder.bitcast(builder.gep(values, [offset]), kind.as_pointer())


@instruction
def _start(typing: Any, array: Any, address: Any) -> Any:
    """Passes on an array's address. Only a contiguous float32 array compiles."""
    if array.dtype != numba.float32 or array.layout != "C":
        raise TypeError("vectors come from contiguous float32 arrays")
    return numba.uintp(array, numba.uintp), lambda _, builder, __, xs: xs[1]


@instruction
def _load(typing: Any, address: Any, shape: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(builder, arguments[0], _offset(builder, *arguments[1:])), align=4)

    return _VECTOR(address, shape, shape), generate


@instruction
def _store(typing: Any, vector: Any, address: Any, shape: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(
            arguments[0], _pointer(builder, arguments[1], _offset(builder, *arguments[2:])), align=4
        )

    return numba.void(_VECTOR, address, shape, shape), generate


@subroutine
def load(array: Floats, index: tuple[int, ...]) -> Any:
    """The LANES values that start at `array[index]`."""
    return _load(_start(array, array.ctypes.data), array.shape, index)


@subroutine
def store(array: Floats, index: tuple[int, ...], vector: Any) -> None:
    _store(vector, _start(array, array.ctypes.data), array.shape, index)


@subroutine
def load_columns(values: Floats, start: int, step: int, last: int) -> Any:
    """Four vectors: lane i of vector j is `values[start + min(i, last) * step + j]`."""
    return _load_columns(_start(values, values.ctypes.data), start, step, last)


@instruction
def _load_columns(typing: Any, address: Any, start: Any, step: Any, last: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, start, step, last = arguments
        quads = []
        for lane in map(last.type, range(LANES)):
            row = builder.select(builder.icmp_signed("<", lane, last), lane, last)
            offset = builder.add(start, builder.mul(row, step))
            quads.append(builder.load(_pointer(builder, address, offset, _QUAD), align=4))
        columns = ir.ArrayType(_FLOATS, 4)(None)
        for j, column in enumerate(_transpose(builder, *(_join(builder, quads[i::4]) for i in range(4)))):
            columns = builder.insert_value(columns, column, j)
        return columns

    return numba.types.UniTuple(_VECTOR, 4)(address, numba.intp, numba.intp, numba.intp), generate


def _join(builder: Any, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    a, b = _join(builder, parts[: len(parts) // 2]), _join(builder, parts[len(parts) // 2 :])
    return _shuffle(builder, a, b, list(range(2 * a.type.count)))


def _transpose(builder: Any, a: Any, b: Any, c: Any, d: Any) -> list[Any]:
    """Transposes each 4 by 4 block of four vectors."""

    def mix(x: Any, y: Any, *order: int) -> list[Any]:
        lanes = [block + lane for block in range(0, LANES, 4) for lane in order]
        return [_shuffle(builder, x, y, [lane + half for lane in lanes]) for half in (0, 2)]

    pairs = zip(mix(a, b, 0, LANES, 1, LANES + 1), mix(c, d, 0, LANES, 1, LANES + 1))
    return [column for ab, cd in pairs for column in mix(ab, cd, 0, 1, LANES, LANES + 1)]


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


@instruction
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_floats(0), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _integers(0))

    return _VECTOR(numba.float32), generate


@instruction
def lane_sum(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        reduce = builder.module.declare_intrinsic(f"llvm.vector.reduce.fadd.v{LANES}f32", fnty=kind)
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
    return instruction(lambda typing, x: (_VECTOR(_VECTOR), lambda _, builder, __, xs: emit(builder, *xs)))


def _binary(emit: Any) -> Any:
    signature = _VECTOR(_VECTOR, _VECTOR)
    return instruction(lambda typing, a, b: (signature, lambda _, builder, __, xs: emit(builder, *xs)))


def _define_operator(symbol: Any, name: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, name)(a, b, flags=_FUSE))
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
