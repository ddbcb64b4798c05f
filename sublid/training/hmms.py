"""Trains several inventories at once, each pass sharded over batches that stay on disk."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.io.store import load_arrays, save_arrays
from sublid.items import in_blocks
from sublid.systems.tokenizers import Tokenizer
from sublid.units.alignment import align, align_evenly
from sublid.units.estimation import split_mixtures, update
from sublid.units.inventory import Inventory
from sublid.units.statistics import BAUM_WELCH, EVEN, VITERBI, Examples, Statistics, accumulate, group_by_unit
from sublid.workflow.job import Job
from sublid.workflow.step import Step

BATCH_FRAMES = 60000
Batches = Mapping[Tokenizer, list[Path]]


@dataclass(frozen=True)
class Transcribed:
    """Utterances that are aligned anew on each pass, one after another. Unit 0 is optional silence."""

    frames: Floats
    loud: Bools
    frame_ends: Ints
    units: Ints
    unit_ends: Ints

    def alignments(self, inventory: Inventory | None) -> Iterator[tuple[Ints, Ints]]:
        """Each utterance's units and their lengths; an even share of the frames without an inventory."""
        frames, loud = np.split(self.frames, self.frame_ends[:-1]), np.split(self.loud, self.frame_ends[:-1])
        for number, units in enumerate(np.split(self.units, self.unit_ends[:-1])):
            optional = units == 0
            lengths = (
                align(inventory, frames[number], units, optional)
                if inventory
                else align_evenly(loud[number], optional)
            )
            yield units[lengths > 0], lengths[lengths > 0]


def save_examples(folder: Path, pieces: Iterable[tuple[Floats, Ints, Ints]]) -> None:
    """Writes batches of labelled segments, from the frames, units and segment lengths of pieces."""
    for number, batch in enumerate(in_blocks(pieces, lambda piece: len(piece[0]), BATCH_FRAMES)):
        save_arrays(folder / f"{number:05d}.examples.npz", group_by_unit(*map(np.concatenate, zip(*batch))))


def batches_in(shards: list[Path], tokenizers: Iterable[Tokenizer]) -> Batches:
    return {
        t: [path for shard in shards for path in sorted((shard / t.name).glob("*.npz"))] for t in tokenizers
    }


def _accumulate(job: Job, block: tuple[Path, Path, int], folder: Path) -> None:
    model, batch, method = block
    inventory = load_arrays(model, Inventory)
    if batch.name.endswith(".examples.npz"):
        examples = load_arrays(batch, Examples)
    else:
        utterances = load_arrays(batch, Transcribed)
        alignments = utterances.alignments(None if method == EVEN else inventory)
        examples = group_by_unit(utterances.frames, *map(np.concatenate, zip(*alignments)))
    save_arrays(folder / "statistics.npz", accumulate(inventory, examples, method))


def _collect(
    step: Step, inventories: Mapping[Tokenizer, Inventory], batches: Batches, method: int, label: str
) -> Iterator[tuple[Tokenizer, Statistics]]:
    """One E step over each inventory's batches, summed in their order."""
    models = {tokenizer: step.scratch / "models" / f"{tokenizer.name}.npz" for tokenizer in inventories}
    for tokenizer, inventory in inventories.items():
        save_arrays(models[tokenizer], inventory)
    blocks = [(models[tokenizer], batch, method) for tokenizer in inventories for batch in batches[tokenizer]]
    shards = iter(step.map(_accumulate, blocks, label))
    for tokenizer in inventories:
        statistics = (load_arrays(next(shards) / "statistics.npz", Statistics) for _ in batches[tokenizer])
        yield tokenizer, sum(statistics, next(statistics))


def schedule(num_gaussians: int, viterbi: int, baum_welch: int, extra: int) -> list[tuple[int, int]]:
    """The mixture size and method of each pass. Sizes double; `extra` passes precede the first split."""
    sizes = sorted({min(2**power, num_gaussians) for power in range(num_gaussians.bit_length() + 1)})
    methods = [VITERBI] * viterbi or [BAUM_WELCH] * max(baum_welch, 1)
    last = [(num_gaussians, BAUM_WELCH)] * baum_welch if viterbi else []
    return [
        (1, EVEN),
        *[(1, methods[0])] * extra,
        *((size, method) for size in sizes for method in methods),
        *last,
    ]


def train(
    step: Step,
    inventories: dict[Tokenizer, Inventory],
    batches: Batches,
    num_gaussians: int,
    extra_passes: int = 0,
) -> dict[Tokenizer, Inventory]:
    """Trains flat inventories (thesis 3.4.1.3 and 3.9.4)."""
    settings = step.settings
    passes = schedule(num_gaussians, settings.viterbi_passes, settings.baum_welch_passes, extra_passes)
    for number, (size, method) in enumerate(passes):
        next_size = passes[min(number + 1, len(passes) - 1)][0]
        for tokenizer, statistics in _collect(
            step, inventories, batches, method, f"pass {number + 1} of {len(passes)}"
        ):
            frames = statistics.counts[0].sum(axis=-1)
            step.log(f"{tokenizer.name}: {statistics.log_likelihood[0] / frames.sum():.4f} a frame")
            inventory = update(inventories[tokenizer], statistics, settings.variance_floor)
            if next_size > size:
                inventory = split_mixtures(inventory, frames, next_size, settings.frames_per_gaussian)
            inventories[tokenizer] = inventory
    sizes = np.concatenate(
        [(inventory.weights[0] > 0).sum(axis=-1).ravel() for inventory in inventories.values()]
    )
    if sizes.mean() < 0.99 * num_gaussians:
        kind = next(iter(inventories)).kind
        # The pooled inventory alone is no experiment on Gaussians.
        (step.warn if any(tokenizer.language for tokenizer in inventories) else step.log)(
            f"The speech supports {sizes.mean():.1f} Gaussians in each state of the {kind}, "
            f"not the {num_gaussians} asked for."
        )
    return inventories
