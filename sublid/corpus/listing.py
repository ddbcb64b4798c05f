"""Lists a corpus through the scripts in local/, and names the files that would show a change in it."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sublid.corpus.datadir import read_data_dir
from sublid.corpus.ids import digest, with_safe_ids
from sublid.corpus.reader import NOT_THIS_LAYOUT, NOTES
from sublid.corpus.readers import READERS
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.folders import walk_folders
from sublid.io.paths import absolute

_TRAINING = "training"


def list_corpus(
    *,
    corpus: str | Path,
    readers: Sequence[str],
    scripts: Path,
    out_dir: Path,
    languages: Sequence[str] = (),
    train_corpora: Mapping[str, str | Path] | None = None,
    options: Mapping[str, object] | None = None,
    max_hours: float = 0.0,
    max_clips: int = 0,
    seed: int = 0,
) -> list[Utterance]:
    """The utterances in id order, from the first of `readers` that recognises the corpus.

    A reader is the name of a script in `scripts`, or the path of a user's own. Its data directory is
    left in `out_dir`, where `reader_notes` finds its remarks. A language in `train_corpora` trains on
    that corpus, less its dev and test sets, and takes only dev and test speech from `corpus`.
    """
    train_corpora = train_corpora or {}
    if languages and (unlisted := sorted(train_corpora.keys() - set(languages))):
        raise SublidError(f"train_corpora has {unlisted[0]}, which is not among the languages")
    caps = [f"--max-hours={max_hours}", f"--max-clips={max_clips}", f"--seed={seed}"]
    flags = [f"--option={key}={value}" for key, value in (options or {}).items()]
    flags += [f"--languages={language}" for language in languages]
    listed = _run_readers(corpus, readers, scripts, out_dir, caps + flags)
    utterances = [u for u in listed if u.language not in train_corpora or u.split != "train"]
    for language, path in sorted(train_corpora.items()):
        flags = [f"--languages={language}", f"--default-language={language}"]
        candidates = list(dict.fromkeys([*READERS[:-1], *readers, READERS[-1]]))
        listed = _run_readers(path, candidates, scripts, out_dir / _TRAINING / digest(language), caps + flags)
        training = [replace(u, id=f"{u.id}_t", split="train") for u in listed if u.split in ("", "train")]
        if not training:
            raise SublidError(f"{path} has only dev and test speech in {language}, and none to train on")
        utterances += training
    if missing := sorted(set(languages) - {utterance.language for utterance in utterances}):
        raise SublidError(f"{corpus} has no recordings in {', '.join(missing)}; change the languages setting")
    return sorted(
        with_safe_ids(utterances) if train_corpora else utterances, key=lambda utterance: utterance.id
    )


def _run_readers(
    corpus: str | Path, readers: Sequence[str], scripts: Path, out_dir: Path, flags: list[str]
) -> list[Utterance]:
    if corpus and not Path(corpus).exists():
        raise SublidError(f"the corpus {corpus} does not exist")
    paths = [str(absolute(corpus)) if corpus else os.devnull, str(absolute(out_dir))]
    expected = []
    for reader in readers:
        script = absolute(reader if reader.endswith(".py") or os.sep in reader else scripts / f"{reader}.py")
        if not script.is_file():
            known = ", ".join(sorted(path.stem for path in scripts.glob("*.py")))
            raise SublidError(f"there is no reader {reader}; give a script's path or one of: {known}")
        command = [sys.executable, str(script), *flags, "--", *paths]
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
        message = done.stderr.strip()
        if done.returncode == 0:
            sys.stderr.write(done.stderr)
            return read_data_dir(out_dir)
        if done.returncode != NOT_THIS_LAYOUT:
            if message.startswith("error: "):
                raise SublidError(message.removeprefix("error: "))
            raise SublidError(f"{script} failed with status {done.returncode}\n{message}".strip())
        expected.append(f"\n  {script.stem}: {message}")
    problem = f"{corpus} is not in a known layout" if corpus else "this recipe needs --corpus PATH"
    raise SublidError(f"{problem}. The readers look for:{''.join(expected)}")


def reader_notes(out_dir: Path) -> list[str]:
    """What the readers of `list_corpus` want said among the results' warnings."""
    files = [out_dir / NOTES, *sorted((out_dir / _TRAINING).glob(f"*/{NOTES}"))]
    return [note for path in files if path.exists() for note in path.read_text(encoding="utf-8").splitlines()]


def watched_paths(
    corpus: str | Path,
    utterances: Iterable[Utterance],
    options: Mapping[str, object] | None = None,
    ignore: Iterable[Path] = (),
) -> list[Path]:
    """The folders, tables and audio whose size or time changes when a corpus gains, loses or changes a file.

    Some may not exist. `options` adds the files that reader options name. `ignore` holds folders
    that a run writes, in case they lie inside the corpus.
    """
    paths = {Path(utterance.audio.path) for utterance in utterances if not utterance.audio.command}
    if not corpus:
        return sorted(paths)
    root = absolute(corpus)
    paths.add(root)
    base = root if root.is_dir() else root.parent
    paths.update(base / str(value) for value in (options or {}).values() if (base / str(value)).is_file())
    if root.is_dir():
        ignored = {folder.resolve() for folder in ignore}

        def is_listed_elsewhere(folder: Path) -> bool:
            return folder.name == "clips" and (folder.parent / "validated.tsv").exists()

        walk = walk_folders(root, skip=lambda path: is_listed_elsewhere(path) or path.resolve() in ignored)
        for folder, files in walk:
            paths.update([folder, *files])
    return sorted(paths)
