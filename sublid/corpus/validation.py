"""Checks a Kaldi data directory, and changes nothing in it."""

import re
from collections.abc import Iterator, Set
from pathlib import Path

import numpy as np

from sublid.corpus.datadir import PHONES, invert_utt2spk, read_data_dir
from sublid.corpus.editing import GAPPED, Tables, keyed_by, read_tables, utt2spk_of
from sublid.corpus.ids import in_speaker_order
from sublid.corpus.inspection import inspect_audio
from sublid.errors import SublidError
from sublid.io.audio_archives import holding_file
from sublid.io.text import read_fields


def find_problems(folder: Path, decode: bool = False, allow_pipes: bool = False) -> list[str]:
    """What breaks Kaldi's rules or would stop a run. `decode` reads all the audio, as a run does."""
    tables = read_tables(folder)
    problems = [
        f"{name} is missing" for name in ("utt2spk", "spk2utt", "utt2lang", "wav.scp") if name not in tables
    ]
    problems += [problem for name in tables for problem in _form_problems(folder / name)]
    if "utt2spk" in tables:
        problems += _key_problems(tables)
    if "wav.scp" in tables:
        problems += _audio_problems(folder, decode, allow_pipes)
    if "feats.scp" in tables:
        problems += _feature_problems(tables["feats.scp"])
    return problems


def _form_problems(path: Path) -> Iterator[str]:
    content = path.read_bytes()
    if not content and path.name == "utt2spk":
        yield "utt2spk is empty"
    if re.search(rb"\A\xef\xbb\xbf|\r|^\n|[^\n]\Z", content, re.MULTILINE):
        yield f"{path.name} has Windows line ends, a byte-order mark, a blank line or an unfinished last line"
    found: dict[str, str] = {}
    previous = ""
    for where, (key, *rest) in read_fields(path):
        if key < previous:
            found.setdefault("is not in byte order (LC_ALL=C sort)", where)
        if key == previous and path.name != PHONES:
            found.setdefault("repeats a key", where)
        if path.name in ("utt2spk", "utt2lang") and len(rest) != 1:
            found.setdefault("does not have exactly two fields", where)
        previous = key
    yield from (f"{where} {problem}" for problem, where in found.items())


def _key_problems(tables: Tables) -> Iterator[str]:
    utt2spk = utt2spk_of(tables)
    segments = tables.get("segments")
    expected: dict[str, Set[str]] = {
        "utterance": utt2spk.keys(),
        "speaker": set(utt2spk.values()),
        "recording": {name for own in segments.values() for name in own[0].split()[:1]}
        if segments
        else set(utt2spk),
    }
    for name, table in tables.items():
        kind = keyed_by(name)
        if extra := table.keys() - expected[kind]:
            yield f"{name} has {len(extra)} unknown {kind}(s), such as {min(extra)}"
        if (missing := expected[kind] - table.keys()) and name not in GAPPED:
            yield f"{name} lacks {len(missing)} {kind}(s), such as {min(missing)}"
    if not in_speaker_order(utt2spk):
        yield "utt2spk is not in speaker order; each id should start with its speaker and '-'"
    spk2utt = {speaker: " ".join(values[0].split()) for speaker, values in tables.get("spk2utt", {}).items()}
    if spk2utt and spk2utt != invert_utt2spk(utt2spk):
        yield "spk2utt does not match utt2spk"


def _audio_problems(folder: Path, decode: bool, allow_pipes: bool) -> Iterator[str]:
    try:
        utterances = read_data_dir(folder)
    except SublidError as error:
        yield str(error)
        return
    for utterance in utterances:
        audio = utterance.audio
        if decode and (allow_pipes or not audio.command):
            if reason := inspect_audio(utterance, allow_pipes).reason:
                yield f"{utterance.id}: {audio.path} {reason}"
        elif decode:
            yield f"{utterance.id}: its audio is a shell command, which runs only with --allow-pipes"
        elif not audio.command and not Path(holding_file(audio.path)).is_file():
            yield f"{utterance.id}: {audio.path} does not exist"


def _feature_problems(locations: dict[str, list[str]]) -> Iterator[str]:
    from sublid.io.archive import read_entry

    dimension = 0
    for key, (location, *_) in locations.items():
        try:
            features = read_entry(location)
        except (SublidError, OSError) as error:
            yield f"feats.scp, {key}: {error}"
            continue
        if features.ndim != 2 or not features.size or not np.isfinite(features).all():
            yield f"feats.scp, {key}: not a matrix of finite numbers"
        elif features.shape[1] != (dimension := dimension or features.shape[1]):
            yield f"feats.scp, {key}: {features.shape[1]} dimensions, where earlier entries have {dimension}"
