#!/usr/bin/env python3
"""Reads lhotse manifests (.jsonl or .jsonl.gz): recordings with supervisions, or cuts. One file, or a folder.

Each supervision is an utterance. In a folder, a file's name gives its split (cuts_train.jsonl.gz).
Channels count from 0, as they do in lhotse.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from sublid.corpus.manifest_files import Manifest, described, json_files
from sublid.corpus.reader import ONE_LANGUAGE, NotThisLayout, Request, run_reader
from sublid.corpus.table_rows import locate
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.json_lines import Record, as_cell, first_record, read_records
from sublid.io.source import Source

ROUNDING_SECONDS = 0.002


def read(request: Request) -> list[Utterance]:
    paths = json_files(request, ["recording_id", "supervisions", "tracks"])
    paths = [path for path in paths if "audio_filepath" not in first_record(path)]
    if not paths:
        if request.corpus.is_file() and json_files(request, ["sources"]):
            raise SublidError(
                f"{request.corpus} lists only recordings; give the supervisions, or their folder"
            )
        raise NotThisLayout("recordings and supervisions, or cuts, as .jsonl or .jsonl.gz")
    supervisions = [path for path in paths if "recording_id" in first_record(path)]
    if supervisions and len(supervisions) < len(paths):
        request.notes.append("the cuts are not used, since the recordings and supervisions are there")
    # Cuts that share a supervision each list it.
    utterances, left_out, label = (
        dict[tuple[Source, str, str], Utterance](),
        Counter[str](),
        cache(request.label),
    )
    for manifest in described(supervisions or paths, request):
        for where, record, recordings in records_of(manifest.path, bool(supervisions)):
            try:
                for found in utterances_in(record, recordings, manifest, where, left_out):
                    key = (found.audio, found.language, found.split)
                    utterances.setdefault(key, replace(found, language=label(found.language)))
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                problem = f"lacks {error}" if isinstance(error, KeyError) else f"has a wrong value ({error})"
                raise SublidError(
                    f"{where}: this entry or its recording {problem}; write it with lhotse"
                ) from None
    request.notes.extend(f"{count} {what} are not used" for what, count in left_out.items())
    return list(utterances.values())


def records_of(path: Path, needs_recordings: bool) -> Iterator[tuple[str, Record, dict[str, Record]]]:
    """Each entry's place and content, with the recordings that it may name."""
    recordings = {}
    if needs_recordings:
        twin = path.with_name(path.name.replace("supervisions", "recordings"))
        beside = [twin] if twin != path and twin.exists() else sorted(path.parent.glob("[!.]*.json*"))
        files = [each for each in beside if "sources" in first_record(each)]
        if not files:
            raise SublidError(
                f"{path} has supervisions, but no recordings are beside it; put them in its folder"
            )
        recordings = {str(record.get("id")): record for each in files for _, record in read_records(each)}
    return ((where, record, recordings) for where, record in read_records(path))


def utterances_in(
    record: Record, recordings: dict[str, Record], manifest: Manifest, where: str, left_out: Counter[str]
) -> Iterator[Utterance]:
    if "recording_id" in record:
        recording, supervisions, offset = recordings.get(str(record["recording_id"])), [record], 0.0
        if recording is None:
            raise SublidError(f"{where}: no recording is called {record['recording_id']}; run `lhotse fix`")
    elif record.get("recording") and record.get("supervisions"):
        recording, supervisions, offset = record["recording"], record["supervisions"], float(record["start"])
    else:
        left_out["cut(s) that are mixed or padded, or lack audio or supervisions,"] += 1
        return
    if any(each["name"] != "Resample" for each in recording.get("transforms") or ()):
        left_out["perturbed copies"] += len(supervisions)
        return
    for supervision in supervisions:
        language = as_cell(supervision.get("language")) or manifest.language
        if not language:
            raise SublidError(f"{where}: the supervision has no language; add it or, {ONE_LANGUAGE}")
        start = offset + float(supervision["start"])
        end = start + float(supervision["duration"])
        if not -ROUNDING_SECONDS <= start < end < math.inf:
            raise SublidError(
                f"{where}: a supervision starts within its recording, and its duration is above 0"
            )
        audio = replace(
            source_of(recording, supervision.get("channel", 0), manifest, where),
            start=max(0.0, round(start, 7)),
            end=None if abs(end - float(recording["duration"])) < ROUNDING_SECONDS else round(end, 7),
        )
        speaker, text = as_cell(supervision.get("speaker")), as_cell(supervision.get("text"))
        yield Utterance(str(supervision["id"]), audio, language, speaker, manifest.split, text)


def source_of(recording: Record, channel: int | list[int], manifest: Manifest, where: str) -> Source:
    """The file that has the channel. Of several channels, the first is taken unless they make up one file."""
    wanted = channel if isinstance(channel, list) else [channel]
    source = next(
        (each for each in recording["sources"] for first in wanted[:1] if first in each["channels"]), None
    )
    if source is None:
        channels = ", ".join(str(number) for each in recording["sources"] for number in each["channels"])
        raise SublidError(
            f"{where}: the recording has no channel {channel}; lhotse counts from 0, and it has {channels}"
        )
    within = None if set(source["channels"]) <= set(wanted) else source["channels"].index(wanted[0])
    if source["type"] == "command":
        return Source(f"{' '.join(source['source'].splitlines())} |", channel=within, command=True)
    if source["type"] != "file":
        raise SublidError(f"{where}: the audio is of the type {source['type']}; save it to files with lhotse")
    return Source(locate(source["source"], manifest.folders), channel=within)


if __name__ == "__main__":
    run_reader(read, __doc__)
