"""Reads and writes the archives through which the stages talk."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.backends.calibration import log_softmax
from sublid.corpus.folds import speaker_folds
from sublid.features.frontend import Features, Piece
from sublid.io.archive import Archive, ArchiveWriter
from sublid.io.store import save_arrays
from sublid.items import CUT, SPEED, WHOLE, Item, in_blocks, read_items
from sublid.running.run import Run
from sublid.systems.parts import Parts
from sublid.systems.plan import Tokenizer

if TYPE_CHECKING:
    from sublid.decoding.decoder import Decoding
    from sublid.lm.ngram import NGram

BLOCK_SECONDS = 900
_FOLDS = 5


class Outputs(ExitStack):
    """The archives of one folder, each opened when it is first written to."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._writers: dict[str, ArchiveWriter] = {}

    def __getitem__(self, name: str) -> ArchiveWriter:
        if name not in self._writers:
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            self._writers[name] = self.enter_context(ArchiveWriter(self._folder / name))
        return self._writers[name]

    def write_features(self, key: str, features: Features) -> None:
        if len(features.frames):
            self["feats"][key] = features.frames
            self["vad"][key] = features.speech.astype(np.float32)
            self["pieces"][key] = features.piece_ends
        if len(features.pooled):
            self["pooled"][key] = features.pooled

    def write_units(self, tokenizer: Tokenizer, key: str, units: Ints, ends: Ints) -> None:
        self[f"{tokenizer.name}/units"][key] = units
        self[f"{tokenizer.name}/ends"][key] = ends


def _make_parts(run: Run) -> Parts:
    return Parts(lambda folder: run.input(f"exp/{folder}"), run.settings, lambda: run.plan.languages)


def parts_of(run: Run) -> Parts:
    return run.load(_make_parts, run)


def _open_archive(run: Run, name: str) -> Archive:
    root, entry, *rest = name.split("/")
    return Archive(run.input(f"{root}/{entry}").joinpath(*rest))


def archive(run: Run, name: str) -> Archive:
    """By a name such as `exp/features/feats`."""
    return run.load(_open_archive, run, name)


def items_of(run: Run) -> list[Item]:
    return run.load(read_items, run.input("exp/features") / "items.jsonl")


def spoken_items(run: Run) -> list[Item]:
    return [item for item in items_of(run) if item.speech_seconds]


def trains_models(item: Item) -> bool:
    """Whether inventories and n-grams learn from an item."""
    return item.split == "train" and item.view in (WHOLE, SPEED)


def training_items(run: Run, language: str) -> list[Item]:
    """Those of one language, or for the pooled inventory those of every language to be identified."""
    languages = {language} if language else set(run.plan.languages)
    return [item for item in spoken_items(run) if trains_models(item) and item.language in languages]


def is_scored(run: Run, item: Item) -> bool:
    """Whether every system scores an item; the other views serve only training."""
    fitted_or_tested = item.view == WHOLE or item.split in (run.settings.fit_on, "test")
    return fitted_or_tested and item.view != SPEED and item.language in run.plan.languages


def labels_of(run: Run, items: Iterable[Item]) -> Ints:
    numbers = {language: number for number, language in enumerate(run.plan.languages)}
    return np.array([numbers[item.language] for item in items], np.int64)


def blocks_of(items: Sequence[Item]) -> list[list[Item]]:
    return list(in_blocks(items, lambda item: item.speech_seconds, BLOCK_SECONDS))


def speech_of(run: Run, item: Item) -> Floats:
    return archive(run, "exp/features/vad")[item.id] > 0


def features_of(run: Run, item: Item, pooled: bool = False) -> Features:
    frames, ends = (archive(run, f"exp/features/{name}")[item.id] for name in ("feats", "pieces"))
    rows = archive(run, "exp/features/pooled")[item.id] if pooled else np.zeros((0, 0))
    return Features(frames, speech_of(run, item), ends, rows)


def pieces_of(run: Run, item: Item) -> Iterator[Piece]:
    return parts_of(run).frontend.pieces(features_of(run, item))


def decoding_of(run: Run, tokenizer: Tokenizer, item: Item) -> "Decoding":
    from sublid.decoding.decoder import Decoding

    units, ends, score = (
        archive(run, f"exp/tokens/{tokenizer.name}/{name}")[item.id] for name in ("units", "ends", "scores")
    )
    return Decoding(units, ends, float(score[0]))


def score_matrix(scores: Archive, items: Sequence[Item]) -> Floats:
    """A row for each item, of zeros where it has no score."""
    nothing = np.zeros_like(scores[next(iter(scores))])
    return np.array([scores.get(item.id, nothing) for item in items])


def raw_scores(run: Run, name: str, items: Sequence[Item]) -> Floats:
    folder = (
        "linear" if any(score.name == name and score.is_linear for score in run.plan.scores) else "scores"
    )
    return score_matrix(archive(run, f"exp/{folder}/{name}"), items)


def save_ngram(path: Path, ngram: "NGram", names: Sequence[str]) -> None:
    """Writes the arrays that scoring reads and, beside them, the same model as ARPA text."""
    from sublid.lm.arpa import format_arpa

    save_arrays(path, ngram)
    path.with_suffix(".arpa").write_text(format_arpa(ngram, names), encoding="utf-8")


def gather(shards: Iterable[Path], folder: Path) -> None:
    """Copies the folders that shards made into one."""
    for shard in shards:
        for made in filter(Path.is_dir, shard.iterdir()):
            shutil.copytree(made, folder, dirs_exist_ok=True)


def folds_of(run: Run, items: Sequence[Item]) -> Ints:
    """Cross-validation folds by speaker; an utterance's views stay with it."""
    first = {item.utterance: item for item in items}
    speakers = [item.speaker for item in first.values()]
    folds = dict(
        zip(first, speaker_folds(speakers, labels_of(run, first.values()), _FOLDS, run.settings.seed))
    )
    return np.array([folds[item.utterance] for item in items])


def log_posteriors_of(run: Run) -> tuple[list[Item], dict[str, Floats]]:
    """The whole utterances and test cuts, and each system's log posteriors; uniform without speech."""
    plan = run.plan
    items = [item for item in items_of(run) if item.view in (WHOLE, CUT) and item.language in plan.languages]
    return items, {
        name: log_softmax(score_matrix(archive(run, f"exp/posteriors/{name}"), items))
        for name in plan.system_names
    }
