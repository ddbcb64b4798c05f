"""Fits the probe of sublid/encoder/probe.py on the recordings that the voice network learns from."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.made_recordings import at_level
from benchmarks.sounds import RATE
from benchmarks.voice_examples import BACKGROUND, SPEECH, recordings
from sublid.arrays import Floats
from sublid.backends.linear import fit_linear
from sublid.encoder.cache import cached_network
from sublid.encoder.encoder import Encoder
from sublid.encoder.probe import LEAST_SCORE, PROBE
from sublid.encoder.windows import find_windows
from sublid.errors import reported
from sublid.features.degrading import random_channel
from sublid.features.speech import detect_sound, detect_speech
from sublid.io.store import save_arrays

_KEPT = {"music": 0.5, "acted": 0.4, "laugh": 0.5, "synthetic": 0.4, "tone": 0.2, "noise": 0.2}
_FOLDS, _FOLD_ROWS = 5, 100  # neighbouring recordings are of one voice or package


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with corpora/ and tasks/")
    parser.add_argument("sounds", type=Path, help="keeps Debian's packages between runs")
    arguments, encoder, rng = parser.parse_args(), Encoder(cached_network("base")), np.random.default_rng(0)
    kept = [
        each
        for each in recordings(arguments.shared, arguments.sounds, rng)
        if rng.random() < _KEPT.get(each[0], 1)
    ]
    backgrounds = [[samples for kind, _, samples, _ in kept if kind == wanted] for wanted in BACKGROUND]
    rows, kinds = list[Floats](), []
    for kind, _, samples, _ in kept:
        if kind in SPEECH and rng.random() < 0.4:
            own = backgrounds[rng.integers(len(backgrounds))]
            samples = at_level(samples) + at_level(
                np.resize(own[rng.integers(len(own))], len(samples)), -rng.uniform(-2, 12)
            )
        if rng.random() < 0.5:
            samples = random_channel(samples, rng)
        flags = detect_speech(samples, RATE)
        for window in find_windows(
            samples, flags if flags.any() or kind in SPEECH else detect_sound(samples, RATE)
        )[:1]:
            rows.append(
                encoder.encode_window(samples, window.first(np.exp(rng.uniform(-0.3, 2.2))))[
                    : encoder.blocks[0]
                ]
            )
            kinds.append(kind)
    labels, folds = np.isin(kinds, list(SPEECH)).astype(int), np.arange(len(rows)) // _FOLD_ROWS % _FOLDS
    probe, held_out = fit_linear(np.array(rows), labels, folds, np.ones(len(rows)), 2)
    save_arrays(PROBE, probe)
    for kind in dict.fromkeys(kinds):
        scores = held_out[np.equal(kinds, kind), 1]
        spread = np.percentile(scores, [0.3, 1, 50, 99]).round(2)
        print(
            f"{kind}: {np.sum(scores > LEAST_SCORE)} of {len(scores)} held-out windows pass; scores {spread}"
        )


if __name__ == "__main__":
    with reported():
        main()
