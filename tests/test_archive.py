"""Kaldi archives and stored arrays."""

import os
import pickle
import struct
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hmm_oracles import random_inventory
from runs import ENVIRONMENT, call

from sublid.errors import SublidError
from sublid.io.archive import Archive, merge_archives, read_entry, write_archive
from sublid.io.store import load_arrays, load_json, save_arrays, save_json
from sublid.units.inventory import Inventory

MATRIX = np.arange(20, dtype=np.float32).reshape(5, 4) / 3
KINDS = {
    "matrix": MATRIX,
    "transposed": MATRIX.T,
    "double-matrix": MATRIX.astype(np.float64),
    "no-rows": MATRIX[:0],
    "vector": MATRIX[1],
    "double-vector": MATRIX[:, 1].astype(np.float64),
    "empty-vector": MATRIX[1, :0],
    "integers": np.array([0, -1, 2**31 - 1], np.int32),
    "no-integers": np.zeros(0, np.int32),
}


class Marker:
    """Makes a folder when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.mkdir, (self.path,)


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def test_every_kind_comes_back_after_the_folder_is_moved(tmp_path):
    (tmp_path / "a b:1").mkdir()
    entries = {**KINDS, "日本語\u2028:1": MATRIX}
    write_archive(tmp_path / "a b:1/r2.5", entries.items())
    archive = Archive((tmp_path / "a b:1").rename(tmp_path / "moved") / "r2.5")
    assert list(archive) == sorted(entries) and "absent" not in archive
    for key, array in entries.items():
        assert_same(archive[key], array)


@pytest.mark.parametrize("kind", KINDS)
def test_kaldi_io_reads_what_we_write(tmp_path, kind):
    with mock.patch.dict(os.environ):  # importing it changes PATH
        import kaldi_io
    array = KINDS[kind]
    write_archive(tmp_path / "x", [("a", array), ("b", array)])
    reader = "mat" if array.ndim == 2 else "vec_int" if array.dtype.kind == "i" else "vec_flt"
    from_ark = dict(getattr(kaldi_io, f"read_{reader}_ark")(str(tmp_path / "x.ark")))
    location = (tmp_path / "x.scp").read_text().splitlines()[1].split(maxsplit=1)[1]
    for found in (from_ark["a"], from_ark["b"], getattr(kaldi_io, f"read_{reader}")(location)):
        np.testing.assert_array_equal(found, array)


@pytest.mark.parametrize("root", [{}, {"KALDI_ROOT": "/no/such/kaldi"}])
def test_writing_is_silent_and_leaves_the_environment(tmp_path, root):
    environment = {name: value for name, value in ENVIRONMENT.items() if name != "KALDI_ROOT"}
    script = (
        "import os, numpy, sublid; before = dict(os.environ); from sublid.io.archive import write_archive; "
        "write_archive('x', [('a', numpy.ones(2))]); print(before == os.environ)"
    )
    done = call([sys.executable, "-c", script], env=environment | root, cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("True\n", "")


@pytest.mark.parametrize(
    "kind, body, expected",
    [
        (b"CM2", struct.pack("<4H", 0, 65535, 13107, 26214), [[-1, 9], [1, 3]]),
        (b"CM3", bytes([0, 255, 51, 102]), [[-1, 9], [1, 3]]),
        (
            b"CM",
            2 * struct.pack("<4H", 0, 13107, 26214, 65535) + bytes([32, 128, 192, 213]),
            [[0, 3], [2, 5]],
        ),
    ],
)
def test_compressed_matrices_are_read_whole_or_refused(tmp_path, kind, body, expected):
    content = b"\0B%b %b%b" % (kind, struct.pack("<ffii", -1, 10, 2, 2), body)
    (tmp_path / "x").write_bytes(content)
    found = read_entry(str(tmp_path / "x"))
    np.testing.assert_allclose(found, np.array(expected, np.float32), atol=1e-5, strict=True)
    for length in range(len(content)):
        (tmp_path / "x").write_bytes(content[:length])
        with pytest.raises(SublidError, match="cut short"):
            read_entry(str(tmp_path / "x"))


def test_shards_merge_into_the_archive_that_one_job_writes(tmp_path):
    entries = list(KINDS.items())
    for name, part in {"0": entries[:4], "1": entries[4:], "whole": entries}.items():
        (tmp_path / name / "en").mkdir(parents=True)
        write_archive(tmp_path / name / "en/r2.5", part)
    merge_archives([tmp_path / "0", tmp_path / "without", tmp_path / "1"], tmp_path / "merged")
    merged, whole = Archive(tmp_path / "merged/en/r2.5"), Archive(tmp_path / "whole/en/r2.5")
    assert merged.offsets == whole.offsets and merged.path.read_bytes() == whole.path.read_bytes()


@pytest.mark.parametrize("kind", ["matrix", "vector", "double-vector", "integers"])
def test_an_entry_cut_at_any_byte_is_refused(tmp_path, kind):
    write_archive(tmp_path / "x", [("a", KINDS[kind])])
    archive = Archive(tmp_path / "x")
    whole = archive.path.read_bytes()
    for length in range(len(whole)):
        archive.path.write_bytes(whole[:length])
        with pytest.raises(SublidError, match=r"x\.ark: the entry at byte 2 is cut short"):
            archive["a"]


@pytest.mark.parametrize("size", [b"\xff\xff\xff\x7f", b"\1\0\0\x40", b"\xff\xff\xff\xff"])
@pytest.mark.parametrize("header", [b"\0BFM \4%b\4\xff\xff\xff\x0f", b"\0BFV \4%b", b"\0B\4%b"])
def test_an_impossible_size_is_refused(tmp_path, header, size):
    (tmp_path / "x").write_bytes(header % size + bytes(40))
    with pytest.raises(SublidError, match="damaged"):
        read_entry(str(tmp_path / "x"))


def test_a_damaged_index_is_named(tmp_path):
    (tmp_path / "x.scp").write_text("a x.ark:2\nb x.a")
    with pytest.raises(SublidError, match=r"x\.scp is damaged"):
        Archive(tmp_path / "x")


def test_ranges_are_inclusive(tmp_path):
    write_archive(tmp_path / "x", [("a", MATRIX)])
    assert_same(read_entry(f"{tmp_path}/x.ark:2[1:3]"), MATRIX[1:4])
    assert_same(read_entry(f"{tmp_path}/x.ark:2[:,0:0]"), MATRIX[:, :1])


def test_pickles_and_pipes_are_refused_without_being_run(tmp_path):
    ran = tmp_path / "ran"
    (tmp_path / "x.ark").write_bytes(b"a PKL" + pickle.dumps(Marker(ran)))
    np.savez(tmp_path / "x.npz", names=np.array([Marker(ran)]))
    with pytest.raises(SublidError, match="not a binary Kaldi"):
        read_entry(f"{tmp_path}/x.ark:2")
    with pytest.raises(SublidError, match="plain arrays"):
        load_arrays(tmp_path / "x.npz", Inventory)
    for location in (f"mkdir {ran} |", f"| mkdir {ran}"):
        with pytest.raises(SublidError, match="is a command"):
            read_entry(location)
    assert not ran.exists()


def test_stored_values_come_back_and_damage_is_named(tmp_path):
    inventory = random_inventory(np.random.default_rng(0), 2)
    save_arrays(tmp_path / "x.npz", inventory)
    save_json(tmp_path / "x.json", {"语": [1.5]})
    for name, array in vars(load_arrays(tmp_path / "x.npz", Inventory)).items():
        assert_same(array, getattr(inventory, name))
    assert load_json(tmp_path / "x.json") == {"语": [1.5]}
    for name, load in {"x.npz": lambda path: load_arrays(path, Inventory), "x.json": load_json}.items():
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
        with pytest.raises(SublidError, match=f"{name} is damaged"):
            load(tmp_path / name)
