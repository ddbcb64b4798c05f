"""Repairs and subsets of anyone's Kaldi data directory, with every table carried along."""

import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import count
from pathlib import Path

from sublid.corpus.datadir import PHONES, invert_utt2spk, parse_segment, relocated
from sublid.corpus.ids import in_speaker_order, speaker_id
from sublid.errors import SublidError
from sublid.io.paths import absolute
from sublid.io.source import Source
from sublid.io.text import escape, read_fields

# By file name, then by key: the rest of each of that key's lines. Only a CTM has several lines a key.
Tables = dict[str, dict[str, list[str]]]
GAPPED = (PHONES, "spk2name", "reco2channel")  # the tables that need no line for some keys


def keyed_by(name: str) -> str:
    """What a file's keys name: utterance, recording or speaker; "" if it is not a table."""
    if name.endswith(("~", ".bak", ".orig", ".tmp")):
        return ""
    if name == "wav.scp" or name.startswith("reco2"):
        return "recording"
    if name == "cmvn.scp" or name.startswith("spk2"):
        return "speaker"
    is_table = name in ("segments", "text", PHONES) or name.startswith("utt2") or name.endswith(".scp")
    return "utterance" if is_table else ""


def read_tables(folder: Path) -> Tables:
    """Every table, with its keys in the file's order."""
    tables: Tables = {}
    for path in sorted(folder.iterdir()):
        if keyed_by(path.name) and path.is_file() and not path.name.startswith("."):
            table = tables[path.name] = {}
            for _, (key, *rest) in read_fields(path, 1):
                table.setdefault(key, []).append("".join(rest))
    if "utt2spk" not in tables and "spk2utt" not in tables:
        raise SublidError(f"{folder} has no utt2spk; write one, with a line 'utterance speaker' for each")
    return tables


def table_text(table: Mapping[str, list[str]]) -> str:
    """The file's content, with keys in byte order."""
    return "".join(f"{key} {value}".rstrip(" ") + "\n" for key in sorted(table) for value in table[key])


def utt2spk_of(tables: Tables) -> dict[str, str]:
    return {key: values[0] for key, values in tables["utt2spk"].items()}


def fix_data_dir(folder: Path) -> list[str]:
    """Sorts the tables and makes them agree, and says what changed. The old files go to `.backup/N/`."""
    tables = read_tables(folder)
    if "utt2spk" not in tables:
        tables["utt2spk"] = {}
        for speaker, lines in tables["spk2utt"].items():
            for key in " ".join(lines).split():
                tables["utt2spk"].setdefault(key, []).append(speaker)
    for name in tables.keys() - {PHONES}:
        tables[name] = {key: own[:1] if len(set(own)) == 1 else [""] for key, own in tables[name].items()}
    faults = _faults(tables)
    keep = tables["utt2spk"].keys() - faults.keys()
    changes = [f"dropped {key}: {fault}" for key, fault in sorted(faults.items())]
    if not keep:
        raise SublidError(
            f"no utterance would remain in {folder}, so it is unchanged; {' '.join(changes[:1])}"
        )
    tables = _restricted(tables, keep)
    if not in_speaker_order(utt2spk_of(tables)):
        tables = _prefixed(tables)
        changes.append("prefixed each utterance's id with its speaker, to put them in speaker order")
    texts = {name: table_text(table).encode() for name, table in tables.items()}
    old = [name for name in texts if (folder / name).exists()]
    changed = [name for name in texts if name not in old or (folder / name).read_bytes() != texts[name]]
    if changed:
        backup = next(path for n in count(1) if not (path := folder / ".backup" / str(n)).exists())
        backup.mkdir(parents=True)
        for name in old:
            shutil.copy2(folder / name, backup / name)
        for name in changed:
            (folder / f".partial.{name}").write_bytes(texts[name])
        for name in changed:
            (folder / f".partial.{name}").replace(folder / name)
        changes.append(f"rewrote {', '.join(changed)}; the old files are in {backup}")
    return changes


def _faults(tables: Tables) -> dict[str, str]:
    """Why each utterance that must go cannot stay."""
    audio = "segments" if "segments" in tables else "wav.scp"
    essential = [name for name in ("utt2spk", "utt2lang", audio, "feats.scp", "vad.scp") if name in tables]
    recordings = {key: Source(values[0]) for key, values in tables.get("wav.scp", {}).items() if values[0]}
    faults = {}
    for key in {key for name in essential for key in tables[name]}:
        if lacking := [name for name in essential if not tables[name].get(key, [""])[0]]:
            faults[key] = f"it is missing from {lacking[0]}, or is there with two values"
        elif any(len(tables[name][key][0].split()) > 1 for name in essential if name.startswith("utt2")):
            faults[key] = "its speaker or language is more than one field"
        elif audio == "segments" and "wav.scp" in tables:
            try:
                parse_segment(tables[audio][key][0].split(), recordings, audio)
            except SublidError as error:
                faults[key] = str(error).partition(";")[0]
    return faults


def _restricted(tables: Tables, keep: Collection[str]) -> Tables:
    """The tables for these utterances. An utterance without a transcript gets an empty one."""
    utt2spk = {key: tables["utt2spk"][key][0] for key in keep}
    segments = tables.get("segments")
    wanted = {
        "utterance": set(keep),
        "speaker": set(utt2spk.values()),
        "recording": {segments[key][0].split()[0] for key in keep} if segments else set(keep),
    }
    kept = {
        name: {key: values for key, values in table.items() if key in wanted[keyed_by(name)] and values[0]}
        for name, table in tables.items()
    }
    if "text" in kept:
        kept["text"] = {key: kept["text"].get(key, [""]) for key in keep}
    kept["spk2utt"] = {speaker: [keys] for speaker, keys in invert_utt2spk(utt2spk).items()}
    return kept


def _prefixed(tables: Tables) -> Tables:
    """Renames each utterance `<speaker>-<id>`, and any speaker whose name would still upset the order."""
    old_speakers = utt2spk_of(tables)
    speakers = {speaker: speaker_id(speaker) for speaker in old_speakers.values()}
    utterances = {key: f"{speakers[speaker]}-{key}" for key, speaker in old_speakers.items()}
    names = {
        "utterance": utterances,
        "speaker": speakers,
        "recording": {} if "segments" in tables else utterances,
    }
    renamed = {
        name: {names[keyed_by(name)].get(key, key): values for key, values in table.items()}
        for name, table in tables.items()
    }
    renamed["utt2spk"] = {utterances[key]: [speakers[speaker]] for key, speaker in old_speakers.items()}
    if old_names := {new: [escape(old)] for old, new in speakers.items() if new != old}:
        renamed["spk2name"] = old_names | renamed.get("spk2name", {})
    return _restricted(renamed, list(utterances.values()))


def _read_sound_tables(folder: Path, out_dir: Path) -> Tables:
    """The tables of a folder, as they would be in the new folder `out_dir`."""
    if out_dir.exists() and any(out_dir.iterdir()):
        raise SublidError(f"{out_dir} is not empty; remove it or choose another name")
    tables = read_tables(folder)
    if "utt2spk" not in tables or _faults(tables):
        raise SublidError(f"the tables in {folder} disagree; run utils/fix_data_dir.py first")
    for locations in tables.get("wav.scp", {}).values():
        locations[:] = [relocated(location, folder, out_dir) for location in locations]
    return tables


def _write_tables(tables: Tables, out_dir: Path, like: Path) -> None:
    out_dir.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        (out_dir / name).write_text(table_text(table), encoding="utf-8")
    if (like / "frame_shift").exists():
        shutil.copyfile(like / "frame_shift", out_dir / "frame_shift")


def subset_data_dir(folder: Path, out_dir: Path, choose: Callable[[Tables], Collection[str]]) -> int:
    """Writes the utterances that `choose` picks to a new folder, and returns their number."""
    folder, out_dir = absolute(folder), absolute(out_dir)
    tables = _read_sound_tables(folder, out_dir)
    keep = choose(tables)
    if not keep:
        raise SublidError(f"no utterance of {folder} meets the conditions")
    _write_tables(_restricted(tables, keep), out_dir, folder)
    return len(keep)


def combine_data_dirs(folders: Sequence[Path], out_dir: Path) -> list[str]:
    """Writes the utterances of all the folders to a new one, and says what it did.

    A table that some folder lacks is left out, unless it may have gaps. Whole recordings become segments
    if another folder has segments.
    """
    out_dir = absolute(out_dir)
    parts = [_read_sound_tables(absolute(folder), out_dir) for folder in folders]
    parts = [_restricted(tables, list(tables["utt2spk"])) for tables in parts]
    if any("segments" in tables for tables in parts):
        for tables in parts:
            tables.setdefault("segments", {key: [f"{key} 0 -1"] for key in tables["utt2spk"]})
    combined: Tables = {}
    notes = []
    for name in sorted({name for tables in parts for name in tables} - {"spk2utt"}):
        if (
            lacking := [folder for folder, tables in zip(folders, parts) if name not in tables]
        ) and name not in (*GAPPED, "text"):
            if name in ("wav.scp", "utt2lang"):
                raise SublidError(f"{lacking[0]} has no {name}, and another of the directories has; add it")
            notes.append(f"left out {name}, which {lacking[0]} does not have")
            continue
        table = combined[name] = {}
        for folder, tables in zip(folders, parts):
            for key, values in tables.get(name, {}).items():
                if table.setdefault(key, values) != values:
                    raise SublidError(
                        f"{key} has another {name} in {folder} than in an earlier directory; rename one"
                    )
    combined = _restricted(combined, list(combined["utt2spk"]))
    if not in_speaker_order(utt2spk_of(combined)):
        notes.append(
            "the ids are not in speaker order, which Kaldi's tools need; utils/fix_data_dir.py renames them"
        )
    _write_tables(combined, out_dir, folders[0])
    return [*notes, f"wrote {len(combined['utt2spk'])} utterances to {out_dir}"]
