"""Training examples of phones, from timed labels or from transcripts."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.io.store import save_arrays, save_json
from sublid.items import Item
from sublid.stages.archives import Archives, archive
from sublid.stages.features import speech_of
from sublid.stages.tokens import write_units
from sublid.systems.tokenizers import Tokenizer
from sublid.training.hmms import Transcribed, save_examples
from sublid.units.alignment import can_align
from sublid.workflow.job import Job


def frame_labels(labels: Floats, centres: Floats) -> tuple[Ints, Ints]:
    """The units and lengths of the runs of frames under labels [n, 3] (start, end, unit); -1 under none."""
    rows = np.searchsorted(labels[:, 0], centres, "right") - 1
    rows[centres >= labels[rows, 1]] = -1
    (starts,) = np.nonzero(np.diff(rows, prepend=-2))
    return np.where(rows[starts] < 0, -1, labels[rows[starts], 2]).astype(np.int32), np.diff(
        starts, append=len(rows)
    )


def save_labelled(job: Job, tokenizer: Tokenizer, items: list[Item], folder: Path) -> None:
    """Writes batches of examples, and the labels as the utterances' reference units."""
    frontend = speech_of(job).frontend
    labels = archive(job, "pronunciations", f"{tokenizer.name}/labels")

    def pieces(archives: Archives) -> Iterator[tuple[Floats, Ints, Ints]]:
        for item in items:
            runs = []
            for piece in speech_of(job).pieces(item):
                centres = (
                    piece.first + np.flatnonzero(piece.speech) + 0.5
                ) * frontend.frame_shift + frontend.overlap / 2 / frontend.sample_rate
                runs.append(frame_labels(labels[item.id], centres))
                yield frontend.prepare(piece.frames, piece.speech).frames, *runs[-1]
            units, lengths = map(np.concatenate, zip(*runs))
            write_units(archives, tokenizer, item.id, units[units >= 0], np.cumsum(lengths)[units >= 0])

    with Archives(folder) as archives:
        save_examples(folder / tokenizer.name, pieces(archives))


def save_transcribed(job: Job, tokenizer: Tokenizer, items: list[Item], folder: Path) -> None:
    """Writes one batch of the utterances that are one piece long and have frames enough for their phones."""
    transcripts = archive(job, "pronunciations", f"{tokenizer.name}/transcripts")
    usable = []
    for item in items:
        (piece, *others), units = speech_of(job).frames(item), transcripts[item.utterance]
        if not others and can_align(len(piece.frames), units == 0):
            usable.append((item.id, piece.frames, piece.loud, units))
    if usable:
        keys, frames, loud, strings = zip(*usable)
        frame_ends, unit_ends = (np.cumsum([len(array) for array in arrays]) for arrays in (frames, strings))
        batch = Transcribed(
            np.concatenate(frames), np.concatenate(loud), frame_ends, np.concatenate(strings), unit_ends
        )
        save_arrays(folder / tokenizer.name / "transcribed.npz", batch)
        save_json(folder / tokenizer.name / "keys.json", keys)
