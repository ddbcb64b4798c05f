"""Reads the corpus that some settings describe."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from sublid.config.settings import Settings
from sublid.corpus.listing import list_corpus
from sublid.corpus.utterance import Utterance
from sublid.languages import matching_labels
from sublid.layout import RECIPE_ROOT


def respellings(languages: Iterable[str], labels: Sequence[str]) -> dict[str, str]:
    """The label of each language that is one of `labels`, and only one, in another spelling."""
    found = {
        name: matching_labels(name, labels) for name in sorted(languages) if labels and name not in labels
    }
    return {name: own[0] for name, own in found.items() if len(own) == 1}


def read_corpus(corpus: str, settings: Settings, languages: Sequence[str], folder: Path) -> list[Utterance]:
    """Runs the readers in `local/`, which leave their notes and any audio that they make in `folder`."""
    return list_corpus(
        corpus=corpus,
        readers=settings.readers,
        scripts=RECIPE_ROOT / "local",
        out_dir=folder,
        languages=languages,
        train_corpora=settings.train_corpora,
        options=settings.reader_options,
        max_hours=settings.max_hours,
        max_clips=settings.max_clips,
        seed=settings.seed,
    )
