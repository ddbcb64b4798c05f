"""One binary Kaldi matrix or vector. kaldi-io writes floats; what it gets wrong is done here."""

import math
import os
import struct
import warnings
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import BinaryIO

import numpy as np

from sublid.arrays import Floats, Stored

_INTEGER = np.dtype([("size", "u1"), ("value", "<i4")])
_FLOATS: dict[bytes, np.dtype] = {b"F": np.dtype("<f4"), b"D": np.dtype("<f8")}
_PERCENTILE_CODES = (0, 64, 192, 255)


@cache
def _kaldi_io() -> ModuleType:
    """Its import warns unless KALDI_ROOT exists, and starts a shell to put Kaldi's folders on the PATH."""
    before = {name: os.environ.get(name) for name in ("KALDI_ROOT", "PATH")}
    os.environ.update(KALDI_ROOT=os.sep, PATH=before["PATH"] or os.defpath)
    try:
        with warnings.catch_warnings(action="ignore"):  # invalid escapes, if the installer did not compile it
            return import_module("kaldi_io")
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def write_array(file: BinaryIO, array: Stored) -> None:
    if array.dtype.kind == "i":
        entries = np.empty(len(array) + 1, _INTEGER)
        entries["size"], entries["value"][0], entries["value"][1:] = 4, len(array), array
        file.write(b"\0B" + entries.tobytes())
    elif array.ndim == 1:
        _kaldi_io().write_vec_flt(file, array)
    else:
        _kaldi_io().write_mat(file, array)


def read_array(file: BinaryIO) -> Stored:
    """The array at the file's position. ValueError if it is damaged, cut short or anything else.

    kaldi-io's readers are not used: they return a shortened vector from a cut file, and overflow on sizes.
    """
    header = _bytes(file, 5)
    if header[:3] == b"\0B\4":
        (length,) = struct.unpack("<i", header[3:] + _bytes(file, 2))
        return _values(file, _INTEGER, length)["value"].copy()
    if header in (b"\0BFV ", b"\0BDV ", b"\0BFM ", b"\0BDM "):
        layout = "<bi" if header[3:4] == b"V" else "<bibi"
        fields = struct.unpack(layout, _bytes(file, struct.calcsize(layout)))
        if set(fields[::2]) == {4}:
            return _values(file, _FLOATS[header[2:3]], *fields[1::2])
    elif header == b"\0BCM " or (header in (b"\0BCM2", b"\0BCM3") and _bytes(file, 1) == b" "):
        return _decompressed(file, header[2:])
    raise ValueError("not a binary Kaldi matrix or vector")


def _decompressed(file: BinaryIO, kind: bytes) -> Floats:
    """CM2 and CM3 spread 16 or 8 bits over one range. CM spreads 8 bits between each column's quartiles."""
    least, span, rows, columns = struct.unpack("<ffii", _bytes(file, 16))

    def spread(code: str, *shape: int) -> Floats:
        return least + span / np.iinfo(code).max * _values(file, np.dtype(code), *shape).astype(np.float32)

    if kind != b"CM ":
        return spread("<u2" if kind == b"CM2" else "u1", rows, columns)
    percentiles, codes = spread("<u2", columns, 4), _values(file, np.dtype("u1"), columns, rows)
    weights = np.array([np.interp(np.arange(256), _PERCENTILE_CODES, each) for each in np.eye(4)], np.float32)
    return np.ascontiguousarray(np.take_along_axis(percentiles @ weights, codes, axis=1).T)


def _bytes(file: BinaryIO, size: int) -> bytes:
    if len(content := file.read(size)) < size:
        raise ValueError("its header is incomplete")
    return content


def _values(file: BinaryIO, dtype: np.dtype, *shape: int) -> Stored:
    size = dtype.itemsize * math.prod(shape)
    if min(shape) < 0 or size > os.fstat(file.fileno()).st_size - file.tell():
        raise ValueError(f"it asks for {size} more bytes")
    values = np.empty(shape, dtype)
    file.readinto(values)  # type: ignore[attr-defined]
    return values
