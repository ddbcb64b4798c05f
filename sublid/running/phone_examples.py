"""Training examples of phones, from timed labels or from transcripts."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.io.store import save_arrays, save_json
from sublid.items import Item
from sublid.running.files import Outputs, archive, parts_of, pieces_of
from sublid.running.run import Run
from sublid.running.training import Transcribed, save_examples
from sublid.systems.plan import Tokenizer
from sublid.units.alignment import can_align


def frame_labels(labels: Floats, centres: Floats) -> tuple[Ints, Ints]:
    """The units and lengths of the runs of frames under labels [n, 3] (start, end, unit); -1 under none."""
    rows = np.searchsorted(labels[:, 0], centres, "right") - 1
    rows[centres >= labels[rows, 1]] = -1
    (starts,) = np.nonzero(np.diff(rows, prepend=-2))
    return np.where(rows[starts] < 0, -1, labels[rows[starts], 2]).astype(np.int32), np.diff(
        starts, append=len(rows)
    )


def save_labelled(run: Run, tokenizer: Tokenizer, items: list[Item], folder: Path) -> None:
    """Writes batches of examples, and the labels as the utterances' reference units."""
    frontend = parts_of(run).frontend
    labels = archive(run, f"data/pronunciations/{tokenizer.name}/labels")

    def pieces(outputs: Outputs) -> Iterator[tuple[Floats, Ints, Ints]]:
        for item in items:
            runs = []
            for piece in pieces_of(run, item):
                centres = (
                    piece.times + 0.5
                ) * frontend.frame_shift + frontend.overlap / 2 / frontend.sample_rate
                runs.append(frame_labels(labels[item.id], centres))
                yield piece.frames, *runs[-1]
            units, lengths = map(np.concatenate, zip(*runs))
            outputs.write_units(tokenizer, item.id, units[units >= 0], np.cumsum(lengths)[units >= 0])

    with Outputs(folder) as outputs:
        save_examples(folder / tokenizer.name, pieces(outputs))


def save_transcribed(run: Run, tokenizer: Tokenizer, items: list[Item], folder: Path) -> None:
    """Writes one batch of the utterances that are one piece long and have frames enough for their phones."""
    transcripts = archive(run, f"data/pronunciations/{tokenizer.name}/transcripts")
    usable = []
    for item in items:
        pieces, units = pieces_of(run, item), transcripts[item.utterance]
        piece = next(pieces)
        if next(pieces, None) is None and can_align(len(piece.frames), units == 0):
            usable.append((item.id, piece.frames, piece.loud, units))
    if usable:
        keys, frames, loud, strings = zip(*usable)
        frame_ends, unit_ends = (np.cumsum([len(array) for array in arrays]) for arrays in (frames, strings))
        batch = Transcribed(
            np.concatenate(frames), np.concatenate(loud), frame_ends, np.concatenate(strings), unit_ends
        )
        save_arrays(folder / tokenizer.name / "transcribed.npz", batch)
        save_json(folder / tokenizer.name / "keys.json", keys)
