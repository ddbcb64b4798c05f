"""How kernels are compiled and cached, and the vector type at several widths."""

import ast
import os
import sys

import numba
import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features
from runs import ENVIRONMENT, ROOT, call

from sublid.kernels import LANES, borrowed
from sublid.units.inventory import Tiles
from sublid.vectors import exp2, lane_sum, load, load_columns, log2, store

PUBLIC = {"njit", "carray", "types", "float32", "intp", "uintp", "void"}
PUBLIC |= {f"extending.{name}" for name in ("intrinsic", "models", "overload", "register_jitable")}
PUBLIC |= {"extending.register_model"}
UNDOCUMENTED = {"_nrt", "no_cfunc_wrapper", "no_cpython_wrapper", "make_array"}


def private_names(source):
    """What a module takes from numba beyond PUBLIC, and its private attributes and options if it uses numba."""
    used, words = set(), set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                used |= {f"{each.name}.as" if each.asname else each.name for each in names}
            case ast.ImportFrom(module, names):
                used |= {f"{module}.{each.name}" for each in names}
            case ast.Attribute(ast.Name("numba"), name):
                used.add(f"numba.{name}")
            case ast.Attribute(_, word) | ast.keyword(str(word)) | ast.Constant(str(word)):
                words.add(word)
    used = {name.removeprefix("numba.") for name in used if name.startswith("numba.")}
    private = {word for word in words if word in UNDOCUMENTED or word[:1] == "_" and word[1:2].isalpha()}
    return used - PUBLIC | (private if used else set())


def test_the_source_uses_only_public_names_of_numba():
    folders = ("sublid", "steps", "local", "utils", "benchmarks")
    sources = {path: path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py")}
    found = {path.name: private_names(text) for path, text in sources.items() if "numba" in text}
    assert "kernels.py" in found and not any(found.values()), found


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("from numba.core import cgutils", "core.cgutils"),
        ("import numba.core.caching", "core.caching"),
        ("import numba\nnumba.core.runtime", "core"),
        ("import numba\nnumba.njit(f)._cache = None", "_cache"),
        ("from numba import njit\nnjit(_nrt=False)", "_nrt"),
        ("import numba\nnumba.njit(**{'no_cfunc_wrapper': True})", "no_cfunc_wrapper"),
    ],
)
def test_private_names_are_noticed(source, name):
    assert private_names(source) == {name}


def write_package(folder):
    """A kernel that takes in a subroutine from a second file, and through that a constant from a third."""
    sources = {
        "__init__": "",
        "constant": "VALUE = 1",
        "inner": "from sublid.kernels import subroutine\nfrom . import (\n    constant,\n)\n"
        "@subroutine\ndef inner(): return 100 * constant.VALUE",
        "outer": "from sublid.kernels import LANES, kernel\nfrom sample.inner import inner\n"
        "@kernel\ndef outer(): return inner() + LANES",
    }
    folder.mkdir()
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source)


def answer(folder, lanes, **variables):
    """The kernel's value in a new process, and whether it came from the cache."""
    script = f"import sublid.kernels; sublid.kernels.LANES = {lanes}; from sample.outer import outer;"
    script += "print(outer(), len(outer.stats.cache_hits))"
    environment = {**ENVIRONMENT, "NUMBA_CACHE_DIR": "", **variables}
    value, hits = call([sys.executable, "-B", "-c", script], cwd=folder, env=environment).stdout.split()
    return int(value), hits == "1"


def test_a_cached_kernel_serves_until_the_lanes_or_a_source_change(tmp_path):
    write_package(tmp_path / "sample")
    assert answer(tmp_path, 16) == (116, False)
    assert answer(tmp_path, 8) == (108, False)
    assert answer(tmp_path, 16) == (116, True)
    (tmp_path / "sample/constant.py").write_text("VALUE = 2")
    assert answer(tmp_path, 16) == (216, False)


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    write_package(tmp_path / "sample")
    (tmp_path / "sample/__pycache__").touch()
    assert answer(tmp_path, 16, HOME=os.devnull, XDG_CACHE_HOME=os.devnull) == (116, False)
    assert not list(tmp_path.rglob("*.nbi"))


def test_borrowed_arrays_are_the_same_memory():
    @numba.njit
    def change(tiles):
        tiles = borrowed(tiles)
        tiles.values[1, 2] = tiles.num_frames + tiles.bounds[1]

    tiles = Tiles(np.zeros((2, 3)), 5, np.arange(9)[::3])
    change(tiles)
    assert tiles.values.tolist() == [[0, 0, 0], [0, 0, 8]]


@numba.njit
def apply_vector_functions(values, step, last):
    out = np.empty((2, 4, LANES), np.float32)
    for j, column in enumerate(load_columns(values, 3, step, last)):
        store(out, (0, j, 0), column)
    store(out, (1, 0, 0), exp2(load(values, (1,))))
    store(out, (1, 1, 0), log2(load(values, (1,))))
    return out, lane_sum(load(values, (1,)))


@pytest.mark.parametrize(("step", "last"), [(1, 0), (5, 2), (7, 99)])
def test_vectors_agree_with_numpy(step, last):
    values = np.random.default_rng(step).uniform(0.01, 9, 8 * LANES).astype(np.float32)
    values.flags.writeable = False
    (columns, functions), total = apply_vector_functions(values, step, last)
    starts, vector = 3 + step * np.minimum(np.arange(LANES), last), values[1 : LANES + 1]
    np.testing.assert_array_equal(columns, values[starts + np.arange(4)[:, None]])
    np.testing.assert_allclose(functions[:2], [np.exp2(vector), np.log2(vector)], rtol=4e-6, atol=4e-6)
    assert total == pytest.approx(vector.sum())


@pytest.mark.parametrize("array", [np.zeros(99), np.zeros(99, np.float32)[::2]])
def test_vectors_come_only_from_contiguous_float32(array):
    with pytest.raises(Exception, match="contiguous float32"):
        numba.njit(lambda array: lane_sum(load(array, (0,))))(array)


# 32 lanes with the architecture's oldest instructions, 4 with the host's, and 16 with AVX2 alone.
TARGETS = [(32, {"NUMBA_CPU_NAME": "generic"}), (4, {})]
if get_host_cpu_features().get("avx2"):
    TARGETS.append((16, {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}))


@pytest.mark.peers
@pytest.mark.parametrize(("lanes", "processor"), TARGETS)
def test_the_kernels_match_their_twins_on_other_processors(tmp_path, lanes, processor):
    script = f"import sys, pytest, sublid.kernels; sublid.kernels.LANES = {lanes}; sys.exit(pytest.main())"
    tests = [f"tests/test_{name}.py" for name in ("features", "decoding", "hmm_training")]
    tests.append("tests/test_kernels.py::test_vectors_agree_with_numpy")
    environment = {**ENVIRONMENT, **processor, "NUMBA_CACHE_DIR": str(tmp_path)}
    call([sys.executable, "-c", script, *tests], cwd=ROOT, env=environment)
    assert list(tmp_path.rglob(f"mfcc._compute_{lanes}_*.nbc"))
