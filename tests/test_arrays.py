"""The names of array types make mypy tell the kinds apart."""

import re
from itertools import product

import pytest
from runs import ROOT

KINDS = ("Floats", "Ints", "Numeric", "Bools", "Strings")


@pytest.mark.peers
def test_mypy_refuses_one_kind_of_array_for_another(tmp_path):
    from mypy import api

    pairs = list(product(KINDS, KINDS))
    lines = [f"def f{n}(x: {given}) -> {wanted}: return x" for n, (given, wanted) in enumerate(pairs)]
    program = "\n".join([*lines, (ROOT / "sublid/arrays.py").read_text()])
    report, _, _ = api.run(["--cache-dir", str(tmp_path), "--command", program])
    refused = {pairs[int(line) - 1] for line in re.findall(r":(\d+): error: Incompatible return", report)}
    allowed = {(kind, kind) for kind in KINDS} | {("Floats", "Numeric"), ("Ints", "Numeric")}
    assert refused == set(pairs) - allowed
