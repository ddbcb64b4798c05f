"""Kaldi data directories as lists of utterances.

Beside Kaldi's own tables there are `utt2split`, `spk2name` (speakers whose names are not safe ids),
`reco2channel` (counting from 1) and `phones.ctm`. A speaker named like its utterance is unknown.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from sublid.corpus.bulk import in_bulk
from sublid.corpus.ids import digest, speaker_ids
from sublid.corpus.utterance import Utterance, split_named
from sublid.errors import SublidError
from sublid.io.audio_archives import holding_file
from sublid.io.channels import table_channel
from sublid.io.paths import absolute, absolute_name
from sublid.io.source import Source
from sublid.io.text import ANY_BYTES, escape, format_seconds, parse_seconds, read_fields, unescape
from sublid.io.transcripts import ctm_text, read_ctm

PHONES = "phones.ctm"
LABEL_TABLES = ("wav.scp", "segments", "utt2spk", "spk2name", "utt2lang", "utt2split")
TABLES = (*LABEL_TABLES, "reco2channel", "text", "utt2dur", PHONES)
FEATURE_INDEXES = ("feats.scp", "vad.scp")
_QUOTED_PATH = "file:"
_REMEMBERED_RECORDINGS = 1000


class Labels(NamedTuple):
    language: str
    speaker: str
    split: str


def read_keyed(path: Path) -> dict[str, str]:
    """A Kaldi table, from each line's first field to the rest of the line. A missing file is empty."""
    table: dict[str, str] = {}
    fill_keyed(table, path)
    return table


def fill_keyed(table: MutableMapping[str, str], path: Path, errors: str = "strict") -> None:
    if path.exists():
        for where, (key, *rest) in read_fields(path, 1, errors):
            value = "".join(rest)
            if table.setdefault(key, value) != value:
                raise SublidError(f"{where}: {key} is listed twice, with different values; remove one")


def write_keyed(path: Path, table: Mapping[str, str]) -> None:
    """Writes a Kaldi table with its keys in byte order."""
    write_sorted(path, ((key, table[key]) for key in sorted(table)))


def write_sorted(path: Path, entries: Iterable[tuple[str, str]]) -> None:
    """Writes a Kaldi table whose entries come in the order of their keys."""
    with path.open("w", encoding="utf-8", errors=ANY_BYTES) as file:
        file.writelines(f"{key} {value}\n" if value else f"{key}\n" for key, value in entries)


def invert_utt2spk(utt2spk: Mapping[str, str]) -> dict[str, str]:
    """The `spk2utt` table."""
    members: dict[str, list[str]] = {}
    for utterance in sorted(utt2spk):
        members.setdefault(utt2spk[utterance], []).append(utterance)
    return {speaker: " ".join(utterances) for speaker, utterances in members.items()}


@in_bulk()
def write_data_dir(folder: str | Path, utterances: Iterable[Utterance], root: Path | None = None) -> None:
    """Writes the utterances, whose ids (see `with_safe_ids`) are kept.

    Audio under `root`, by default the folder's parent, is stored relative to the folder,
    so that the two can be moved together.
    """
    folder = absolute(folder)
    folder.mkdir(parents=True, exist_ok=True)
    listed = sorted(utterances, key=lambda utterance: utterance.id)
    utt2spk, field = speaker_ids(listed), cache(escape)
    if len(utt2spk) < len(listed) or any(len(key.split()) != 1 for key in utt2spk):
        raise SublidError(f"{folder}: utterance ids must be unique and hold no white space")
    tables = _audio_tables(listed, folder, absolute(root or folder.parent)) | {
        "utt2spk": utt2spk,
        "spk2utt": invert_utt2spk(utt2spk),
        "spk2name": {
            utt2spk[u.id]: field(u.speaker) for u in listed if u.speaker and field(u.speaker) != utt2spk[u.id]
        },
        "utt2lang": {u.id: field(u.language) for u in listed},
        "utt2split": {u.id: u.split for u in listed},
        "text": {u.id: " ".join(u.text.split()) for u in listed},
        "utt2dur": {u.id: repr(float(u.duration)) for u in listed if u.duration},
    }
    for name, table in tables.items():
        if any(table.values()) or name in ("wav.scp", "utt2spk", "spk2utt", "utt2lang"):
            write_keyed(folder / name, table)
        else:
            (folder / name).unlink(missing_ok=True)
    (folder / PHONES).unlink(missing_ok=True)
    if any(u.phones for u in listed):
        with (folder / PHONES).open("w", encoding="utf-8") as ctm:
            ctm.writelines(ctm_text(u.id, u.phones) for u in listed)


def _audio_tables(utterances: list[Utterance], folder: Path, root: Path) -> dict[str, dict[str, str]]:
    segmented = any(u.audio.start or u.audio.end is not None for u in utterances)
    locations, channels, segments = {}, {}, {}
    for utterance in utterances:
        audio = utterance.audio
        location = audio.path if audio.command else _stored_path(audio.path, folder, root)
        recording = f"reco_{digest(location, audio.channel)}" if segmented else utterance.id
        locations[recording] = location
        if audio.channel is not None:
            channels[recording] = str(audio.channel + 1)
        if segmented:
            end = "-1" if audio.end is None else format_seconds(audio.end)
            segments[utterance.id] = f"{recording} {format_seconds(audio.start)} {end}"
    return {"wav.scp": locations, "reco2channel": channels, "segments": segments}


def _stored_path(path: str, folder: Path, root: Path) -> str:
    """A name that a line cannot hold, or that would be taken for a pipe, is stored percent-encoded."""
    path = absolute_name(path)
    if path.startswith(f"{root}{os.sep}"):
        path = os.path.relpath(path, folder)
    if not path.isprintable() or path.endswith(("|", " ")) or path.startswith((_QUOTED_PATH, " ")):
        return _QUOTED_PATH + quote(os.fsencode(path))
    return path


@in_bulk()
def read_data_dir(folder: str | Path) -> list[Utterance]:
    """The utterances in id order. Only `wav.scp` must exist; what other tables lack is left empty."""
    folder = absolute(folder)
    if not (folder / "wav.scp").is_file():
        raise SublidError(f"{folder} is not a Kaldi data directory: it has no wav.scp")
    texts, durations, labels = read_keyed(folder / "text"), read_keyed(folder / "utt2dur"), _labels(folder)
    phones = read_ctm(folder / PHONES) if (folder / PHONES).exists() else {}
    utterances = []
    for key, audio in sorted(read_sources(folder).items()):
        utterances.append(
            Utterance(
                key,
                audio,
                *labels(key),
                text=texts.get(key, ""),
                phones=phones.get(key, ()),
                duration=parse_seconds(durations[key], f"{folder}/utt2dur, {key}")
                if key in durations
                else 0.0,
            )
        )
    return utterances


def _labels(folder: Path) -> Callable[[str], Labels]:
    speakers, names, languages, splits = (
        read_keyed(folder / name) for name in ("utt2spk", "spk2name", "utt2lang", "utt2split")
    )

    def labels(key: str) -> Labels:
        speaker = speakers.get(key, key)
        name = "" if speaker == key else unescape(names.get(speaker, speaker))
        return Labels(unescape(languages.get(key, "")), name, splits.get(key, ""))

    return labels


def read_labels(folder: Path) -> dict[str, Labels]:
    """In id order, as the steps see them: a folder named like a split is that split, and the default is test."""
    keys = read_keyed(folder / ("segments" if (folder / "segments").exists() else "wav.scp"))
    split, labels = split_named(folder.name), _labels(folder)
    found = ((key, labels(key)) for key in sorted(keys))
    return {key: Labels(*own[:2], split or split_named(own.split) or "test") for key, own in found}


def with_labels(utterances: Iterable[Utterance], labels: Mapping[str, Labels]) -> list[Utterance]:
    return [u if u.split == labels[u.id].split else replace(u, split=labels[u.id].split) for u in utterances]


def read_sources(folder: Path) -> dict[str, Source]:
    return dict(stream_sources(folder, read_keyed))


def stream_sources(folder: Path, read: Callable[[Path], Mapping[str, str]]) -> Iterator[tuple[str, Source]]:
    """Each utterance's id and audio, in the order of their lines. `read` gives a table, as `read_keyed` does."""
    channels, locations = read(folder / "reco2channel"), read(folder / "wav.scp")

    @lru_cache(_REMEMBERED_RECORDINGS)
    def recording(key: str) -> Source:
        location, number = locations[key], channels.get(key)
        if not location:
            raise SublidError(f"{folder / 'wav.scp'}: {key} has no audio; a line is 'id path'")
        channel = table_channel(number, f"{folder / 'reco2channel'}, {key}") if number else None
        command = location.endswith("|")
        path = location if command else _located(location, folder)
        return Source(path, channel=channel, command=command)

    segmented = (folder / "segments").exists()
    for key in locations:
        whole = recording(key)  # checked even if no segment is in it
        if not segmented:
            yield key, whole
    for key, value in read(folder / "segments").items():
        fields = value.split()
        named = {name: recording(name) for name in fields[:1] if name in locations}
        yield key, parse_segment(fields, named, f"{folder}/segments, {key}")


def relocated(location: str, folder: Path, new_folder: Path) -> str:
    """The `wav.scp` entry by which another data directory names the same audio."""
    if location.endswith("|"):
        return location
    return _stored_path(_located(location, folder), new_folder, new_folder.parent)


def _located(location: str, folder: Path) -> str:
    """Our relative paths start from the data directory; Kaldi's from the recipe's folder, above it."""
    if location.startswith(_QUOTED_PATH):
        location = unquote(location.removeprefix(_QUOTED_PATH), errors="surrogateescape")
    if location.startswith("/"):
        return location
    beside = Path(os.path.normpath(folder / location))
    if _exists(beside):
        return str(beside)
    elsewhere = (base / location for base in (*folder.parents[:3], Path.cwd()))
    return str(next((absolute(path) for path in elsewhere if _exists(path)), beside))


def _exists(audio: Path) -> bool:
    return Path(holding_file(str(audio))).exists()


def parse_segment(fields: list[str], recordings: Mapping[str, Source], where: str) -> Source:
    """The audio of a `segments` line, given the fields after its key."""
    if len(fields) not in (3, 4) or not all(channel.isdecimal() for channel in fields[3:]):
        raise SublidError(f"{where}: a line is 'utterance recording start end'")
    if fields[0] not in recordings:
        raise SublidError(
            f"{where}: wav.scp has no recording {fields[0]}; utils/fix_data_dir.py drops such lines"
        )
    start, end = parse_seconds(fields[1], where), parse_seconds(fields[2], where)
    if start < 0 or (end <= start and end != -1):
        raise SublidError(f"{where}: a segment starts at 0 or later and ends after that (or at -1, the end)")
    recording = recordings[fields[0]]
    channel = int(fields[3]) if fields[3:] else recording.channel
    return replace(recording, start=start, end=None if end == -1 else end, channel=channel)
