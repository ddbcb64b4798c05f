"""The synthetic corpus of the demo recipe."""

import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sublid.phones.transcription import transcribe

SCRIPT = Path(__file__).resolve().parent.parent / "local" / "demo.py"


def make(folder, *arguments):
    sizes = ["--option=train=4", "--option=dev=2", "--option=test=3"]
    command = [sys.executable, SCRIPT, *sizes, *arguments, "none", folder]
    return subprocess.run(command, capture_output=True, text=True)


def table(path):
    return dict(line.split(maxsplit=1) for line in path.read_text(encoding="utf-8").splitlines())


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert make(folder).stderr == ""
    return folder


def test_splits_share_no_voice_or_sentence_and_languages_share_all_voices(corpus):
    split, language, voice, text = (
        table(corpus / name) for name in ("utt2split", "utt2lang", "utt2spk", "text")
    )
    assert Counter(split.values()) == {"train": 12, "dev": 6, "test": 9}
    assert len(set(text.values())) == 27
    assert len({(voice[key], split[key]) for key in split}) == len(set(voice.values())) == 9
    assert len({(voice[key], language[key]) for key in split}) == 27
    assert "synthetic" in (corpus / "notes.txt").read_text()


def test_timestamps_spell_the_text_and_span_the_sound(corpus):
    timed = defaultdict(list)
    for line in (corpus / "synthesiser.ctm").read_text(encoding="utf-8").splitlines():
        stem, _, start, length, phone = line.split()
        timed[stem].append((float(start), float(start) + float(length), phone))
    language, text = table(corpus / "utt2lang"), table(corpus / "text")
    for key, name in table(corpus / "wav.scp").items():
        samples, rate = soundfile.read(corpus / name)
        phones = timed[Path(name).stem]
        (words,) = transcribe([text[key]], language[key]).sentences
        spoken, written = "".join(phone for _, _, phone in phones), "".join(sum(words, []))
        assert spoken == written.replace("twɛlv", "twɛv")  # espeak-ng gives this l no time of its own
        levels = samples[: len(samples) // 160 * 160].reshape(-1, 160).std(axis=1)
        assert rate == 16000 and levels.min() > 0
        onset = np.flatnonzero(levels > 2 * levels[:10].mean())[0] / 100
        assert onset == pytest.approx(phones[0][0], abs=0.06)


def test_audio_depends_only_on_the_seed(corpus, tmp_path):
    for seed in (0, 1):
        make(tmp_path, "--languages", "en", f"--seed={seed}")
        same = [
            path.read_bytes() == (corpus / "wav" / path.name).read_bytes()
            for path in (tmp_path / "wav").iterdir()
        ]
        assert same == [seed == 0] * 9


def test_a_bad_size_is_refused(tmp_path):
    assert "whole numbers" in make(tmp_path, "--option=train=many").stderr
