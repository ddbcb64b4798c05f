"""What Whisper base makes of clips, as they are and through random channels. Nothing is computed twice."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.window_outputs import Clip, clip_windows
from sublid.arrays import Floats
from sublid.corpus.ids import chance, digest
from sublid.encoder.cache import cached_network
from sublid.encoder.encoder import Encoder
from sublid.encoder.windows import find_windows
from sublid.features.degrading import random_channel
from sublid.io.tables import read_table

CLEAN, OWN, COMMON = "clean", "own", "common"


@dataclass(frozen=True)
class Row:
    """A clip's first window. Each number of an OWN `channel` is another channel for every clip, and each
    number of a COMMON one is the same for all.
    """

    clip: Clip
    channel: tuple[str, int]
    seconds: float
    pooled: Floats


def common_voice(shared: Path, languages: Container[str]) -> list[Clip]:
    """All the clips in these languages."""
    return [
        Clip(table.parent / "clips" / row["path"], language, row["client_id"])
        for table in sorted(shared.glob("corpora/commonvoice*/*/validated.tsv"))
        if (language := table.parent.name.partition("-")[0]) in languages
        for _, row in read_table(table, ("path", "client_id"))
    ]


def is_background(clip: Clip) -> bool:
    """Whether a clip of `wild` is from the half of its videos that the shipped background has heard."""
    return chance(clip.speaker) < 0.5


def window_rows(wanted: Iterable[tuple[Clip, Sequence[tuple[str, int]]]], store: Path) -> Iterator[Row]:
    """For each clip and each of its channels in which speech is found."""
    encoder = Encoder(cached_network("base"))
    for clip, channels in wanted:
        for kind, number in channels:
            path = store / f"{kind}{number}" / f"{clip.language}.{clip.path.stem}.npy"
            if not path.exists():
                samples = clip_windows(clip)[0]
                if kind != CLEAN:
                    seed = int(digest(number, clip.path.stem if kind == OWN else ""), 16)
                    samples = random_channel(samples, np.random.default_rng(seed))
                first = find_windows(samples)[:1]
                path.parent.mkdir(parents=True, exist_ok=True)
                rows = [np.r_[window.seconds, encoder.encode_window(samples, window)] for window in first]
                np.save(path, np.array(rows, np.float32))
            for stored in np.load(path):
                yield Row(clip, (kind, number), float(stored[0]), stored[1:])
