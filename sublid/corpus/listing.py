"""Lists a corpus through the scripts in local/, and names the files that would show a change in it."""

import os
import runpy
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sublid.corpus.bulk import in_bulk
from sublid.corpus.datadir import read_data_dir
from sublid.corpus.ids import digest, with_safe_ids
from sublid.corpus.reader import NOT_THIS_LAYOUT, NOTES, NotThisLayout, Request, apply_reader
from sublid.corpus.readers import READERS
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.audio_archives import holding_file
from sublid.io.folders import walk_folders
from sublid.io.paths import absolute

_TRAINING = "training"


@in_bulk()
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

    A reader is the name of a script in `scripts`, or the path of a user's own. What it writes is
    left in `out_dir`, where `reader_notes` finds its remarks. A language in `train_corpora` trains on
    that corpus, less its dev and test sets, and takes only dev and test speech from `corpus`.
    """
    train_corpora = train_corpora or {}
    if languages and (unlisted := sorted(train_corpora.keys() - set(languages))):
        raise SublidError(f"train_corpora has {unlisted[0]}, which is not among the languages")
    given = {key: str(value) for key, value in (options or {}).items()}
    request = Request(
        Path(os.devnull), absolute(out_dir), tuple(languages), given, seed, max_hours, max_clips
    )
    listed = _run_readers(corpus, readers, scripts, request)
    utterances = [u for u in listed if u.language not in train_corpora or u.split != "train"]
    for language, path in sorted(train_corpora.items()):
        own = replace(
            request,
            out_dir=request.out_dir / _TRAINING / digest(language),
            languages=(language,),
            options={},
            default_language=language,
        )
        listed = _run_readers(path, list(dict.fromkeys([*READERS[:-1], *readers, READERS[-1]])), scripts, own)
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
    corpus: str | Path, readers: Sequence[str], scripts: Path, request: Request
) -> list[Utterance]:
    """The shipped readers run in this process, so that trying one costs next to nothing."""
    if corpus and not Path(corpus).exists():
        raise SublidError(f"the corpus {corpus} does not exist")
    request = replace(request, corpus=absolute(corpus or os.devnull), _walked=[])
    expected = []
    for reader in readers:
        script = absolute(reader if reader.endswith(".py") or os.sep in reader else scripts / f"{reader}.py")
        if not script.is_file():
            known = ", ".join(sorted(path.stem for path in scripts.glob("*.py")))
            raise SublidError(f"there is no reader {reader}; give a script's path or one of: {known}")
        try:
            if reader not in READERS:
                return _run_script(script, request)
            names = runpy.run_path(str(script))
            return apply_reader(names["read"], script.name, names.get("OPTIONS", {}), request)
        except NotThisLayout as error:
            expected.append(f"\n  {script.stem}: {error}")
    problem = f"{corpus} is not in a known layout" if corpus else "this recipe needs --corpus PATH"
    raise SublidError(f"{problem}. The readers look for:{''.join(expected)}")


def _run_script(script: Path, request: Request) -> list[Utterance]:
    flags = [f"--max-hours={request.max_hours}", f"--max-clips={request.max_clips}", f"--seed={request.seed}"]
    flags += [f"--option={key}={value}" for key, value in request.options.items()]
    flags += [f"--languages={language}" for language in request.languages]
    flags += [f"--default-language={request.default_language}"] if request.default_language else []
    command = [sys.executable, str(script), *flags, "--", str(request.corpus), str(request.out_dir)]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
    message = done.stderr.strip()
    if done.returncode == NOT_THIS_LAYOUT:
        raise NotThisLayout(message)
    if done.returncode and message.startswith("error: "):
        raise SublidError(message.removeprefix("error: "))
    if done.returncode:
        raise SublidError(f"{script} failed with status {done.returncode}\n{message}".strip())
    sys.stderr.write(done.stderr)
    return read_data_dir(request.out_dir)


def reader_notes(out_dir: Path) -> list[str]:
    """What the readers of `list_corpus` want said among the results' warnings."""
    files = [out_dir / NOTES, *sorted((out_dir / _TRAINING).glob(f"*/{NOTES}"))]
    return [note for path in files if path.exists() for note in path.read_text(encoding="utf-8").splitlines()]


def watched_paths(
    corpus: str | Path,
    utterances: Iterable[Utterance],
    options: Mapping[str, object] | None = None,
    ignore: Iterable[Path] = (),
) -> list[str]:
    """The folders, tables and audio whose size or time changes when a corpus gains, loses or changes a file.

    Some may not exist. `options` adds the files that reader options name. `ignore` holds folders
    that a run writes, in case they lie inside the corpus.
    """
    paths = {holding_file(utterance.audio.path) for utterance in utterances if not utterance.audio.command}
    if not corpus:
        return sorted(paths)
    root = absolute(corpus)
    paths.add(str(root))
    base = root if root.is_dir() else root.parent
    paths.update(
        str(base / str(value)) for value in (options or {}).values() if (base / str(value)).is_file()
    )
    if root.is_dir():
        ignored = {folder.resolve() for folder in ignore}

        def is_listed_elsewhere(folder: Path) -> bool:
            return folder.name == "clips" and (folder.parent / "validated.tsv").exists()

        walk = walk_folders(root, skip=lambda path: is_listed_elsewhere(path) or path.resolve() in ignored)
        for folder, files in walk:
            paths.update(map(str, [folder, *files]))
    return sorted(paths)
