"""The spectra that the voice network learns from: speech and other sounds, alone, joined and mixed."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator

from benchmarks.sounds import FITTED_MUSIC, FITTED_SOUNDS, FITTED_SPEECH, RATE, excerpts, files_of, noise
from sublid.arrays import Bools, Floats
from sublid.corpus.ids import chance
from sublid.features.activity import find_activity
from sublid.features.degrading import random_channel
from sublid.features.runs import fill_gaps, moving_max, runs_of
from sublid.features.spectra import BINS, FRAME_RATE, power_spectra
from sublid.features.voice import STEP, network_inputs
from sublid.io.tables import read_table
from sublid.phones.synthesis import Synthesiser

SPEECH = {"read": 0.6, "acted": 0.34, "synthetic": 0.06}
FOREGROUND = {"music": 0.45, "sound": 0.37, "laugh": 0.08, "noise": 0.05, "tone": 0.05}
BACKGROUND = {"music": 0.35, "sound": 0.15, "noise": 0.5}
_HELD_OUT = 0.08


@dataclass(frozen=True)
class Sound:
    """Magnitudes [T, bins] in float16, and where its speech is. Speech, or else all of it, has unit power."""

    magnitudes: Floats
    speech: Bools


Sounds = dict[str, list[Sound]]


def untested_speech(shared: Path) -> list[Path]:
    """The Common Voice clips of speakers who are in no task."""
    tested = {
        row["speaker"] for task in shared.glob("tasks/*.tsv") for _, row in read_table(task, ["speaker"])
    }
    return [
        table.parent / "clips" / row["path"]
        for table in sorted(shared.glob("corpora/commonvoice*/*/validated.tsv"))
        for _, row in read_table(table, ("path", "client_id"))
        if row["client_id"] not in tested
    ]


def is_held_out(path: Path) -> bool:
    return chance(path.name) < _HELD_OUT


def laugh(samples: Floats, rng: Generator) -> Floats:
    """Synthetic: a clip's loudest vowel again and again, breathy and falling in pitch."""
    length = int(rng.uniform(0.07, 0.3) * RATE)
    middle = int(np.square(samples[: len(samples) // 800 * 800]).reshape(-1, 800).sum(axis=1).argmax()) * 800
    vowel = samples[max(middle + 400 - length // 2, 0) :][:length]
    pitch, breath, gap, parts = rng.uniform(1, 1.6), rng.uniform(0, 0.3), rng.uniform(0.03, 0.15), []
    for _ in range(rng.integers(4, 14)):
        pitch *= rng.uniform(0.94, 1.03)
        voiced = soxr.resample(vowel, RATE * pitch, RATE, "QQ")
        voiced = np.pad(voiced * np.hanning(len(voiced)) ** 0.5, (int(gap * rng.uniform(0.7, 1.3) * RATE), 0))
        hiss = noise(1, len(voiced), rng) * np.hanning(len(voiced)) * breath * vowel.std()
        parts.append((voiced + hiss) * rng.uniform(0.5, 1))
    return np.concatenate(parts).astype(np.float32)


def tones(rng: Generator) -> Floats:
    """Synthetic beeps, sirens and buzzes."""
    time = np.arange(6 * RATE) / RATE
    period, sweep = rng.uniform(0.1, 2), rng.choice([0, 0, 0.02, 0.3])
    notes = rng.uniform(100, 1500, rng.integers(1, 6))
    hertz = notes[(time / period).astype(int) % len(notes)] * (1 + sweep * np.sin(rng.uniform(1, 40) * time))
    ratios = np.arange(1, rng.integers(2, 9)) if rng.random() < 0.5 else rng.uniform(1, 2, 2)
    wave = np.sin(2 * np.pi * np.outer(np.cumsum(hertz) / RATE, ratios)).mean(axis=1)
    return (wave * (time % period < rng.uniform(0.3, 1.2) * period)).astype(np.float32)


def recordings(shared: Path, folder: Path, rng: Generator) -> Iterator[tuple[str, bool, Floats, int]]:
    """Each one's kind, whether it is held out, its samples, and how many versions to make of it."""
    for kind, paths, count, versions in (
        ("read", untested_speech(shared), 1, 4),
        ("acted", files_of(FITTED_SPEECH, folder, 500), 1, 2),
        ("music", files_of(FITTED_MUSIC, folder), 4, 2),
        ("sound", files_of(FITTED_SOUNDS, folder), 1, 5),
    ):
        for path in paths:
            for samples in excerpts(path, 10, count):
                yield kind, is_held_out(path), samples, versions
                if kind == "read" and rng.random() < 0.5:
                    yield "laugh", is_held_out(path), laugh(samples, rng), 1
    synthesiser, voices = Synthesiser(), ["m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4", "f5"]
    for number in range(400):
        language = str(rng.choice(["en", "es", "eu", "de", "it", "hi", "ja", "zh", "ru", "fi"]))
        text = " ".join(map(str, rng.integers(1, 400, 2)))
        speed, pitch = int(rng.integers(130, 220)), int(rng.integers(25, 75))
        spoken = synthesiser.speak(text, language, str(rng.choice(voices)), speed, pitch)
        yield "synthetic", number < 30, spoken.samples, 2
        yield "tone", number < 30, tones(rng), 1
        yield "noise", number < 30, noise(rng.uniform(-0.5, 2.5), 8 * RATE, rng), 1


def _version(kind: str, samples: Floats, changed: bool, rng: Generator) -> Sound | None:
    if changed:
        spread = 0.17 if kind in SPEECH else 0.45
        samples = soxr.resample(samples, RATE * np.exp(rng.uniform(-spread, spread)), RATE, "LQ")
    power = power_spectra(samples, RATE)
    if len(power) < 12 or not power.any():
        return None
    speech = fill_gaps(find_activity(power), 15) if kind in SPEECH else np.zeros(len(power), bool)
    if kind in SPEECH and speech.mean() < 0.25:
        return None
    if changed and rng.random() < 0.7:
        samples = random_channel(samples, rng)
    if changed:
        power = power_spectra(samples, RATE) if rng.random() < 0.6 else power_spectra(_narrow(samples), 8000)
        power = np.pad(power, ((0, 1), (0, 0)))[: len(speech)]
    level = (power[speech] if speech.any() else power).mean() + 1e-20
    return Sound(np.sqrt(power / level).astype(np.float16), speech)


def _narrow(samples: Floats) -> Floats:
    return soxr.resample(samples, RATE, 8000)


def gather(shared: Path, folder: Path) -> tuple[Sounds, Sounds]:
    """The sounds to fit on and those held out, by kind. They are kept in `folder`, with the packages."""
    store, rng = folder / "voice-examples.pickle", np.random.default_rng(0)
    if not store.exists():
        sets: tuple[Sounds, Sounds] = ({}, {})
        for kind, held_out, samples, versions in recordings(shared, folder, rng):
            made = (
                _version(kind, samples, number > 0 or rng.random() < 0.3, rng) for number in range(versions)
            )
            sets[held_out].setdefault(kind, []).extend(filter(None, made))
        store.write_bytes(pickle.dumps(sets))
    found: tuple[Sounds, Sounds] = pickle.loads(store.read_bytes())
    return found


def _stretch(sounds: Sounds, kinds: dict[str, float], length: int, rng: Generator) -> tuple[Floats, Bools]:
    """`length` frames of sounds of one kind, one after another, with their own levels and colour."""
    own = sounds[list(kinds)[np.searchsorted(np.cumsum(list(kinds.values())), rng.random() * 0.999)]]
    magnitudes, speech = np.zeros((length, len(BINS)), np.float32), np.zeros(length, bool)
    sound, at, again = own[rng.integers(len(own))], 0, kinds is not SPEECH and rng.random() < 0.4
    while at < length:
        size = min(len(sound.speech), length - at)
        first = rng.integers(len(sound.speech) - size + 1)
        magnitudes[at : at + size] = sound.magnitudes[first : first + size]
        speech[at : at + size] = sound.speech[first : first + size]
        at += size + (int(rng.integers(80)) if kinds is not BACKGROUND and rng.random() < 0.4 else 0)
        sound = sound if again else own[rng.integers(len(own))]
    colour = np.interp(np.arange(len(BINS)), np.linspace(0, len(BINS), 7), rng.normal(0, 0.35, 7))
    return magnitudes * np.exp(colour, dtype=np.float32), speech


_COSINES = np.cos(np.random.default_rng(0).uniform(0, np.pi, (4000, len(BINS)))).astype(np.float32)


def _mixed(front: Floats, back: Floats, decibels: float, rng: Generator) -> Floats:
    """The power of two sounds with random phases, the second so far below the first."""
    back = back * np.float32(10 ** (-decibels / 20))
    return np.abs(front * (front + 2 * back * _COSINES[rng.integers(3000) :][: len(front)]) + back * back)


def example(sounds: Sounds, length: int, rng: Generator) -> tuple[Floats, Floats, Floats]:
    """The network's inputs [length, NUM_INPUTS], and for each of its frames the share of speech and a weight.

    The pauses just beside speech weigh nothing, but other sound does.
    """
    edges = (
        [0, length]
        if length < 3 * FRAME_RATE or rng.random() < 0.5
        else [0, int(rng.integers(30, length - 30)), length]
    )
    parts = []
    for size in np.diff(edges).tolist():
        is_speech = rng.random() < 0.45
        front, speech = _stretch(sounds, SPEECH if is_speech else FOREGROUND, size, rng)
        if rng.random() < (0.55 if is_speech else 0.35):
            decibels = rng.uniform(-4, 8) if rng.random() < 0.45 else rng.uniform(8, 35)
            power = _mixed(front, _stretch(sounds, BACKGROUND, size, rng)[0], decibels, rng)
        else:
            power = np.square(front)
        weights = np.where(moving_max(speech, 20) & ~speech, 0, 1.0)
        for first, end in runs_of(speech):
            weights[first:end] = 1 if end - first > 25 else 0.2
        parts.append((power * np.float32(10 ** rng.normal(0, 0.7)), speech, weights))
    power, speech, weights = map(np.concatenate, zip(*parts))
    return network_inputs(power), *(values.reshape(-1, STEP).mean(axis=1) for values in (speech, weights))  # type: ignore[return-value]
