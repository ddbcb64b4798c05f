"""Drives run.sh and the command as a user does, and makes the small corpora for that."""

import csv
import json
import os
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
from mock_corpora import Clip, write_audio

from sublid.phones.synthesis import Synthesiser

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = {**os.environ, "SUBLID_PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
SMALL = ["num_units=8", "num_gaussians=2", "phone_gaussians=1", "viterbi_passes=1", "baum_welch_passes=1"]
SMALL += ["flat_start_passes=4", "report=false", "speeds=", "cut_seconds=1"]
STEPS = [
    line.split("/")[1].partition(".py")[0]
    for line in (ROOT / "run.sh").read_text().splitlines()
    if line.startswith("  step ")
]


def command_for(work, *options, sets=()):
    return [ROOT / "run.sh", "--work-dir", work, "--nj", "1", *options, *(f"--set={each}" for each in sets)]


def call(command, fails=False, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, **{"env": ENVIRONMENT, **options}
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done


def run(work, *options, sets=(), fails=False, **keywords):
    return call(command_for(work, *options, sets=sets), fails, **keywords)


def sublid(*arguments, fails=False, **options):
    return call([sys.executable, "-m", "sublid.cli", *arguments], fails, **options)


def identify(model, *arguments, fails=False):
    lines = sublid("identify", "--json", "--model", model, *arguments, fails=fails).stdout.splitlines()
    return [json.loads(line) for line in lines]


def redone(done):
    return [line.strip() for line in done.stdout.splitlines() if line.strip() in STEPS]


def results(exp):
    return json.loads((exp / "results.json").read_text(encoding="utf-8"))


def score_rows(exp):
    with (exp / "scores.tsv").open(encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def made_up_speech(step, seed, sounds=40):
    """Five noisy chords of 0.1 s at 8 kHz, equally common. Each is mostly followed by the one `step` further."""
    random = np.random.default_rng(seed)
    steps = np.where(random.random(sounds) < 0.85, step, random.integers(1, 5, sounds))
    order = (random.integers(5) + np.cumsum(steps)) % 5
    time = np.arange(800) / 8000
    chords = [
        np.sin(2 * np.pi * (300 + 250 * k) * time) + np.sin(2 * np.pi * (3300 - 350 * k) * time)
        for k in order
    ]
    return 0.2 * np.concatenate(chords) + 0.02 * random.standard_normal(800 * sounds)


def made_up_corpus(root, names=("one", "two", "three"), speakers=6, clips=4):
    """Languages with the same sounds and different bigrams."""
    for step, name in enumerate(names, 1):
        for speaker in range(speakers):
            for clip in range(clips):
                path = root / name / f"s{speaker}" / f"{clip}.wav"
                write_audio(path, made_up_speech(step, (step, speaker, clip)), 8000)
    return root


MADE_UP = [*SMALL, "frontend=mfcc", "speech_detection=false", "observations=static", "normalisation=none"]
MADE_UP += ["frame_length=0.02", "frame_shift=0.02", "num_units=5", "num_gaussians=1", "bandwidth=full"]
MADE_UP += ["systems=subword,fusion"]

_WORDS = {
    "en": "the weather will be cold and wet in the north with strong wind through this evening",
    "de": "das wetter bleibt im norden kalt und feucht mit starkem wind durch die nacht",
    "es": "el tiempo será frío y húmedo en el norte con viento fuerte durante la noche",
    "eu": "eguraldia hotza eta hezea izango da iparraldean haize zakarra ibiliko da gauean zehar",
    "hi": "आज उत्तर में मौसम ठंडा और गीला रहेगा रात भर तेज़ हवा चलेगी",
    "ja": "きょう は きた で さむく あめ が ふり よる に つよい かぜ ふきます",
    "zh": "今天 北方 天气 寒冷 潮湿 晚上 会 有 大风 明天 下雨",
}


def speaker_of(words=8):
    """A `speak` for the mock corpora: synthetic speech of shuffled words, with the synthesiser's phone times."""
    synthesiser = Synthesiser()

    def speak(language, speaker, number, rate):
        random = np.random.default_rng(zlib.crc32(f"{language} {speaker} {number}".encode()))
        text = " ".join(random.choice(_WORDS[language].split(), words))
        voice = ("m1", "f1", "m2", "f2", "m3", "f3", "m4", "f4")[speaker % 8]
        speech = synthesiser.speak(text, language, voice, sample_rate=rate)
        samples = 0.8 * speech.samples + 0.001 * random.standard_normal(len(speech.samples))
        return Clip(samples, text, tuple(speech.phones))

    return speak
