"""A folder of features, and the data directories whose feats.scp points into it."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from sublid.arrays import Ints
from sublid.corpus.folds import speaker_folds
from sublid.corpus.overlaps import number_stretches
from sublid.errors import SublidError
from sublid.features.frontend import Frontend, Piece, SpeechFrames, Window, open_frontend
from sublid.io.archive import Archive
from sublid.io.ledger import read_json
from sublid.io.paths import follow
from sublid.io.store import load_json, save_json
from sublid.items import SPEED, WHOLE, Item, in_blocks, read_items
from sublid.stages.archives import Archives
from sublid.systems.parts import Parts
from sublid.workflow.job import Job

DESCRIPTION, IDENTITY, SAMPLE = "frontend.json", "identity", "sample.json"  # in a front end's folder
ORIGIN, ITEMS = "origin.json", "items.jsonl"  # in a folder of features
_WINDOW_NUMBERS = ("start", "end", "speech_seconds", "weight")
_WINDOW_VECTORS = ("embedding", "log_posteriors")
_LARGER = "larger"
_BLOCK_SECONDS = 900
_FOLDS = 5


def read_frontend(folder: Path) -> Frontend:
    return open_frontend(load_json(folder / DESCRIPTION), folder)


def write_origin(path: Path, folder: Path, frontend: Path) -> None:
    """Notes which front end made the features that will be in `folder`."""
    save_json(
        path, {"frontend": os.path.relpath(frontend, folder), "identity": (frontend / IDENTITY).read_text()}
    )


def write_pieces(archives: Archives, key: str, pieces: Sequence[Piece]) -> None:
    """Windows are stored only where they say more than the speech flags do."""
    if not pieces:
        return
    archives["feats"][key] = np.concatenate([piece.frames for piece in pieces])
    archives["vad"][key] = np.concatenate([piece.speech for piece in pieces]).astype(np.float32)
    archives["pieces"][key] = np.cumsum([len(piece.frames) for piece in pieces], dtype=np.int32)
    windows = [window for piece in pieces for window in piece.windows]
    if windows and (windows[0].embedding is not None or any(len(piece.windows) > 1 for piece in pieces)):
        for name in (*_WINDOW_NUMBERS, *_WINDOW_VECTORS):
            if getattr(windows[0], name) is not None:
                archives[f"windows/{name}"][key] = np.array([getattr(window, name) for window in windows])
        if larger := [window.larger() for window in windows if window.larger]:
            archives[f"windows/{_LARGER}"][key] = np.array(larger)


def feature_folders(index: Path) -> dict[str, str]:
    """The folder that each line of an scp points into."""
    lines = (os.fsdecode(line).partition(" ") for line in index.read_bytes().splitlines())
    return {key: location.rpartition(os.sep)[0] for key, _, location in lines if key}


def points_to_our_features(index: Path) -> bool:
    folders = set(feature_folders(index).values())
    return bool(folders) and all(Path(folder, ORIGIN).is_file() for folder in folders)


class Speech:
    """The items of a job's data directories, with their features. Get one from `speech_of`."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.parts = Parts(job.input, lambda: self.frontend, lambda: job.plan.languages)

    @cached_property
    def _folders(self) -> dict[Path, dict[str, str]]:
        return {data: feature_folders(self._job.read(data / "feats.scp")) for data in self._job.paths("data")}

    @cached_property
    def _features(self) -> list[Path]:
        folders = [
            Path(name) for name in sorted({name for own in self._folders.values() for name in own.values()})
        ]
        for folder in folders:
            if not (folder / ORIGIN).is_file():
                raise SublidError(
                    f"feats.scp points into {folder}, which holds no features from sublid. A model must compute "
                    "its own features: run steps/extract_features.py first"
                )
        if not folders:
            raise SublidError("feats.scp is empty; run steps/extract_features.py on some speech first")
        return folders

    @cached_property
    def frontend_folder(self) -> Path:
        origins = {folder: read_json(self._job.read(folder / ORIGIN)) for folder in self._features}
        frontend = follow(self._features[0], origins[self._features[0]]["frontend"])
        if not (frontend / IDENTITY).is_file():
            raise SublidError(f"{frontend}, the front end of {self._features[0]}, is missing")
        for folder, origin in origins.items():
            if origin["identity"] != (frontend / IDENTITY).read_text():
                raise SublidError(
                    f"{folder} was not made by {frontend} as it is now; run steps/extract_features.py again"
                )
        return self._job.read(frontend)

    @cached_property
    def frontend(self) -> Frontend:
        return read_frontend(self.frontend_folder)

    @cached_property
    def items(self) -> list[Item]:
        """In the order of the data directories, each utterance followed by its views."""
        stored = {str(folder): read_items(self._job.read(folder) / ITEMS) for folder in self._features}
        items, seen = [], set()
        for data, folders in self._folders.items():
            for key, labels in self._job.labels(data).items():
                # An utterance that is too short for a frame has no line in feats.scp.
                folder = folders.get(key) or next((name for name, own in stored.items() if key in own), "")
                rows = stored.get(folder, {}).get(key)
                if not rows or (key not in folders and rows[0]["speech_seconds"]):
                    raise SublidError(
                        f"{data} has no features for {key}; run steps/extract_features.py on it, or drop such "
                        "utterances with utils/fix_data_dir.py"
                    )
                if key in seen:
                    raise SublidError(f"{key} is in {data} and in another of the data directories")
                seen.add(key)
                items += [Item(**row, **labels._asdict(), features=folder) for row in rows]
        return items

    @cached_property
    def spoken(self) -> list[Item]:
        return [item for item in self.items if item.speech_seconds]

    def training(self, language: str) -> list[Item]:
        """What one language's inventories and n-grams learn from; for "", what the pooled inventory does."""
        languages = {language} if language else set(self._job.plan.languages)
        return [item for item in self.spoken if item.view in (WHOLE, SPEED) and item.language in languages]

    def is_scored(self, item: Item) -> bool:
        """Whether every system scores an item; the other views serve only training."""
        settings = self._job.settings
        fitted_or_tested = item.view == WHOLE or item.split in (settings.fit_on, "test")
        return fitted_or_tested and item.view != SPEED and item.language not in settings.outside_languages

    def labels(self, items: Iterable[Item]) -> Ints:
        numbers = {language: number for number, language in enumerate(self._job.plan.languages)}
        return np.array([numbers[item.language] for item in items], np.int64)

    def fitted_labels(self, items: Sequence[Item]) -> Ints:
        """The labels of items to fit on, among which every language must be."""
        found, languages = {item.language for item in items}, set(self._job.plan.languages)
        if odd := found ^ languages:
            raise SublidError(
                f"the {self._job.settings.fit_on} speech must be in just the languages to identify, "
                f"and it {'has' if odd <= found else 'lacks'} '{min(odd)}'"
            )
        return self.labels(items)

    def folds(self, items: Sequence[Item]) -> Ints:
        """Cross-validation folds by speaker; an utterance's views stay with it."""
        first = {item.utterance: item for item in items}
        sources = {utterance.id: utterance.audio for utterance in self._job.utterances(audio=False)}
        speakers, stretches = (
            [item.speaker for item in first.values()],
            number_stretches([sources[key] for key in first]),
        )
        numbers = speaker_folds(
            speakers, self.labels(first.values()), _FOLDS, self._job.settings.seed, stretches
        )
        folds = dict(zip(first, numbers))
        return np.array([folds[item.utterance] for item in items])

    def pieces(self, item: Item) -> list[Piece]:
        """Those that hold speech."""
        frames, flags, ends = (self._archive(item, name)[item.id] for name in ("feats", "vad", "pieces"))
        stored, pieces = self._windows(item), []
        for first, end in zip((0, *ends.tolist()), ends.tolist()):
            speech = flags[first:end] > 0
            windows = [w for w in stored if first <= round(w.start / self.frontend.frame_shift) < end]
            if windows := windows or self.frontend.one_window(speech, first):
                pieces.append(Piece(frames[first:end], speech, windows, first))
        return pieces

    def frames(self, item: Item) -> list[SpeechFrames]:
        return [self.frontend.prepare(piece.frames, piece.speech) for piece in self.pieces(item)]

    def _windows(self, item: Item) -> list[Window]:
        archives = self._job.load(self._window_archives, item.features)
        fields = {name: found[item.id] for name, found in archives.items() if item.id in found}
        columns = (values.tolist() if values.ndim == 1 else values for values in fields.values())
        rows = [dict(zip(fields, row)) for row in zip(*columns)]
        return [Window(**row | ({_LARGER: row[_LARGER].view} if _LARGER in row else {})) for row in rows]

    def _window_archives(self, folder: str) -> dict[str, Archive]:
        stems = {
            name: Path(folder, "windows", name) for name in (*_WINDOW_NUMBERS, *_WINDOW_VECTORS, _LARGER)
        }
        return {name: Archive(stem) for name, stem in stems.items() if stem.with_suffix(".ark").exists()}

    def _archive(self, item: Item, name: str) -> Archive:
        return self._job.load(self._open, item.features, name)

    def _open(self, folder: str, name: str) -> Archive:
        return Archive(self._job.read(Path(folder)) / name)


def speech_of(job: Job) -> Speech:
    return job.load(Speech, job)


def blocks_of(items: Iterable[Item]) -> list[list[Item]]:
    return list(in_blocks(items, lambda item: item.speech_seconds, _BLOCK_SECONDS))
