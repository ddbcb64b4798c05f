"""The lists and manifests that a batch reads."""

import tracemalloc
from pathlib import Path

import pytest

from sublid.batch.inputs import Inputs
from sublid.batch.lists import read_list
from sublid.errors import SublidError
from sublid.io.source import Source


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The entries of a file in lists/. Both that folder and the current one have a both.wav."""
    monkeypatch.chdir(tmp_path)
    Path("lists").mkdir()
    for name in ("a.wav", "audio", "both.wav", "lists/both.wav", "lists/b.wav", "#1, x.wav "):
        Path(name).touch()

    def entries(content, name="list.txt"):
        Path("lists", name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_list(f"lists/{name}", allow_pipes=False))

    return entries


def files(entries):
    return [str(Path(entry.source.path).relative_to(Path.cwd())) for entry in entries]


def test_a_lists_paths_start_here_and_a_manifests_beside_it(read):
    assert files(read("a.wav\nb.wav\nboth.wav\n")) == ["a.wav", "lists/b.wav", "both.wav"]
    assert files(read("File\na.wav\nb.wav\nboth.wav\n")) == ["a.wav", "lists/b.wav", "lists/both.wav"]


def test_a_list_as_people_type_it(read):
    entries = read('\ufeff# mine\r\n\r\n a.wav \r\n"lists\\b.wav"\r\n#1, x.wav \r\n')
    assert files(entries) == ["a.wav", "lists/b.wav", "#1, x.wav "]


def test_a_file_is_found_however_its_accents_are_written(read):
    Path("caf\u00e9.wav").touch()
    (entry,) = read("cafe\u0301.wav\n")
    assert entry.name == "cafe\u0301.wav" and Path(entry.source.path).exists()


def test_a_file_named_like_a_column_is_no_header(read):
    assert files(read("a.wav\naudio\nboth.wav\n")) == ["a.wav", "audio", "both.wav"]


def test_a_manifest_gives_ids_parts_and_channels(read, capsys):
    first, second = read(
        "Calls\n\nUtt ID;File;Start;dur;channel;lang\nu 1;b.wav;1;2;2;en\n;b.wav;;;;\n", "m.csv"
    )
    assert first == ("u 1", "b.wav", Source(str(Path.cwd() / "lists/b.wav"), 1, 3, 1))
    assert (second.name, second.part) == ("b.wav", {}) and "not used: lang" in capsys.readouterr().err
    assert read("path,utterance\nb.wav,good day\n")[0].id == ""


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("list.txt", "\n", "lists no audio"),
        ("list.txt", "a.wav\n".encode("utf-16"), "not UTF-8"),
        ("list.txt", "u1\ta.wav\n", "needs a header"),
        ("m.csv", "id,sound\nu1,a.wav\n", "needs a header"),
        ("m.csv", "id,path\nu1,a.wav\nu1,b.wav\n", "line 3: the id 'u1' is also at .*line 2"),
        ("m.csv", "id,path\nu1,\n", "line 2: the path is empty"),
        ("m.csv", "path,channel\na.wav,0\n", "line 2: the channel"),
        ("wav.scp", "u1 a.wav\n", "--list lists"),
    ],
)
def test_a_bad_list_is_refused_with_its_place(read, name, content, message):
    with pytest.raises(SublidError, match=message):
        read(content, name)


@pytest.mark.parametrize("name", ["list.txt", "m.tsv", "segments"])
def test_a_long_list_is_not_held_in_memory(tmp_path, name):
    header, line = {
        "list.txt": ("", "/a" * 500 + ".wav\n"),
        "m.tsv": ("id\tpath\tstart\n", "{0}\t/a.wav\t1\n"),
        "segments": ("", "{0} a 0 1\n"),
    }[name]
    (tmp_path / "wav.scp").write_text("a /a.wav\n")
    (tmp_path / name).write_text(header + "".join(line.format(f"{number:01000}") for number in range(1500)))
    tracemalloc.start()
    try:
        inputs = Inputs(read_list(str(tmp_path if name == "segments" else tmp_path / name), False))
        assert sum(1 for _ in inputs.by_recording()) == 1500 and tracemalloc.get_traced_memory()[1] < 750_000
    finally:
        tracemalloc.stop()
