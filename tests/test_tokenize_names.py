"""The names under which `sublid tokenize` gives its files' units."""

import shutil

import pytest
from runs import ROOT, sublid

from sublid.commands.tokenize import _write, by_name
from sublid.errors import SublidError


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("a/1.wav b/2.wav", "1 2"),
        ("x/a/1.wav x/b/1.wav /y/2.wav", "a/1 b/1 2"),
        ("../1.wav ../a/1.wav", "1 a/1"),
        ("a/1.wav a/1.mp3 b/1.wav", "a/1.wav a/1.mp3 b/1"),
        ("a/1.wav a/1.mp3 b/1.wav.flac", "a/1.wav a/1.mp3 b/1.wav"),
        ("a/1.wav ./a/1.wav", "1"),
    ],
)
def test_files_of_one_name_are_told_apart_by_their_paths(paths, names):
    assert list(by_name(paths.split())) == names.split()


def test_the_files_under_the_output_follow_those_names(tmp_path):
    names = ["a/1", "b/1", "caf\udce9"]
    for name in names:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "tests/data/model-1/clip.flac", tmp_path / f"in/{name}.flac")
    model = ROOT / "tests/data/model-1-encoder/model"
    sublid("tokenize", "--model", model, "--output=out", "../in", cwd=tmp_path / "in")
    for name in names:
        assert (tmp_path / f"in/out/{name}.ctm").read_text(errors="surrogateescape").startswith(f"{name} 1 ")


def test_a_link_does_not_lead_out_of_the_output(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a").symlink_to(tmp_path)
    with pytest.raises(SublidError, match="leads"):
        _write(tmp_path / "out", "a/1.ctm", b"")
    assert not (tmp_path / "1.ctm").exists()
