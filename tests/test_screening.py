"""Inspection of recordings, what is dropped, and the telephone-band decision."""

from dataclasses import replace

import numpy as np
import pytest
import soxr
from mock_corpora import noise, write_audio

from sublid.corpus.inspection import Inspection, inspect_audio, needs_telephone_band
from sublid.corpus.screening import screen
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.audio import Source, stream_audio


def inspected(path, samples, rate, kind="WAV", **options):
    return inspect_audio(Utterance("u", Source(str(write_audio(path, samples, rate, kind, **options))), "en"))


def corpus(*rows):
    """Utterances and inspections from (language, split, inspection)."""
    utterances = [
        Utterance(f"{n:03}", Source(f"{n}.wav"), *row[:1], split=row[1]) for n, row in enumerate(rows)
    ]
    return utterances, {utterance.id: row[2] for utterance, row in zip(utterances, rows)}


def good(language, count, split=""):
    return [(language, split, Inspection(1.5, f"{language}{split}{n}")) for n in range(count)]


def test_the_checksum_is_of_the_samples_not_of_the_file(tmp_path):
    samples = (noise("en", 0, 0, 16000).samples * 32768).astype(np.int16)
    wav = inspected(tmp_path / "a", samples, 16000)
    flac = inspected(tmp_path / "b", np.stack([samples, -samples], axis=1), 16000, "FLAC")
    assert wav != flac and wav == replace(flac, file_checksum=wav.file_checksum)
    assert wav.duration == 0.3 and wav.checksum != inspected(tmp_path / "c", samples[::-1], 16000).checksum


@pytest.mark.parametrize(
    "samples, reason",
    [
        (np.zeros(8000), "digital silence"),
        (np.full(8000, 0.01), "digital silence"),
        (np.ones(50), "shorter than"),
    ],
)
@pytest.mark.parametrize("rate", [8000, 16000])
def test_unusable_audio(tmp_path, samples, rate, reason):
    assert reason in inspected(tmp_path / "a.wav", samples, rate).reason


@pytest.mark.real
@pytest.mark.parametrize("gain, kind", [(1, "WAV"), (0.1, "WAV"), (8, "WAV"), (1, "MP3")])
def test_telephone_speech_is_known_at_any_stored_rate(shared, tmp_path, gain, kind):
    def narrow(samples, rate):
        return inspected(tmp_path / "a", np.clip(samples, -1, 1), rate, kind).telephone_band

    wide, telephone = [], []
    for path in sorted((shared / "corpora" / "commonvoice" / "de" / "clips").iterdir())[:6]:
        speech = gain * np.concatenate(list(stream_audio(Source(str(path), end=2.0), 48000)))
        call = np.clip(soxr.resample(speech, 48000, 8000), -1, 1)
        wide.append(narrow(speech, 48000))
        telephone += [narrow(call, 8000), narrow(soxr.resample(call, 8000, 48000), 48000)]
    assert not any(wide) and all(telephone)


def test_when_the_telephone_band_is_needed(tmp_path):
    samples = noise("en", 0, 0, 48000).samples
    wide, middle, narrow = (
        inspected(tmp_path / "a.wav", soxr.resample(samples, 48000, rate), rate)
        for rate in (44100, 11025, 8000)
    )

    def needed(english, spanish):
        return needs_telephone_band(
            *corpus(*[("en", "", x) for x in english], *[("es", "", x) for x in spanish])
        )

    assert not needed([wide] * 10, [wide] * 9 + [narrow])
    assert not needed([middle], [middle])
    assert needed([wide] * 100, [wide, wide, narrow])
    assert needed([narrow], [narrow])
    assert needed([wide], [middle])


def test_copies_stay_in_the_test_set_and_conflicting_labels_go():
    copy, conflict = Inspection(2.0, "copy"), Inspection(2.0, "conflict")
    rows = [("en", "train", copy), ("en", "test", copy), ("en", "train", conflict), ("es", "train", conflict)]
    rows += [("es", "train", Inspection(reason="is empty")), *good("en", 5, "train"), *good("es", 5, "train")]
    kept, dropped = screen(*corpus(*rows))
    assert [(u.id, u.duration) for u in kept[:2]] == [("001", 2.0), ("005", 1.5)] and len(kept) == 11
    assert [(u.id, reason) for u, reason in dropped] == [
        ("000", "is the same audio as 1.wav"),
        ("002", "is the same audio under en and es"),
        ("003", "is the same audio under en and es"),
        ("004", "is empty"),
    ]


@pytest.mark.parametrize("usable, lost", [(4, 2), (40, 20), (450, 50)])
def test_one_more_lost_file_would_distort_the_language(usable, lost):
    rows = good("en", 900) + good("es", usable) + [("es", "", Inspection(reason="is empty"))] * (lost + 1)
    assert len(screen(*corpus(*rows[:-1]))[1]) == lost
    with pytest.raises(
        SublidError, match=rf"{lost + 1} of the {usable + lost + 1} recordings of es(.|\n)*is empty"
    ):
        screen(*corpus(*rows))


def test_a_training_set_that_only_copies_the_test_set_stops_the_run():
    rows = [("en", split, Inspection(1.0, "same")) for split in ("train", "test")]
    with pytest.raises(SublidError, match=r"en \(train\)"):
        screen(*corpus(*rows))


def test_one_refused_pipe_stops_the_run():
    refused = inspect_audio(Utterance("u", Source("true |", command=True), "en"))
    with pytest.raises(SublidError, match="allow_pipes=true"):
        screen(*corpus(("en", "", refused), *good("en", 50)))
