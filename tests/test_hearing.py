"""Recordings as they come, with an MFCC model: music, two languages, calls, streams. The speech is synthetic."""

import io
import json
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from mock_corpora import tune, write_audio
from runs import ENVIRONMENT, SMALL, identify, run, speaker_of, sublid

import sublid as api
from sublid.corpus.datadir import read_data_dir
from sublid.io.archive import Archive
from sublid.io.tables import read_table

RATE = 16000
SPEAK = speaker_of(words=12)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Half of the English clips start with music, and one Spanish one is German."""
    work = tmp_path_factory.mktemp("work")
    for language in ("de", "en", "es"):
        for speaker, number in np.ndindex(8, 4):
            samples = SPEAK(language, speaker, number, RATE).samples
            if language == "en" and number % 2:
                samples = np.r_[tune(6, RATE, speaker), np.zeros(RATE // 2), samples]
            write_audio(work / f"corpus/{language}/{language}{speaker}/{number}.wav", samples, RATE)
    write_audio(work / "corpus/es/es3/<wrong>.wav", SPEAK("de", 3, 9, RATE).samples, RATE)
    sets = [*SMALL, "report=true", "frontend=mfcc", "systems=linear-units,fusion", "num_units=16"]
    run(work, "--recipe=folders", f"--corpus={work / 'corpus'}", sets=sets)
    return work


@pytest.fixture(scope="module")
def model(work):
    return api.load(work / "exp/folders/model")


def speech(language, seconds, speaker=0):
    clips = [SPEAK(language, speaker, 10 + number, RATE).samples for number in range(seconds // 2)]
    return np.concatenate(clips)[: seconds * RATE].astype(np.float32)


@pytest.fixture(scope="module")
def programme():
    """English until 20 s, music until 50 s, Spanish until 80 s."""
    return np.concatenate([speech("en", 20), tune(30, RATE, 20), speech("es", 30, 1)]).astype(np.float32)


def test_music_stays_out_of_training(work):
    flags = Archive(work / "exp/folders/features/vad")
    train = read_data_dir(work / "data/folders/train")
    keys = [u.id for u in train if u.language == "en" and u.audio.path.endswith(("1.wav", "3.wav"))]
    assert keys and not any(flags[key][:590].any() for key in keys)
    assert all(flags[key][650:].mean() > 0.7 for key in keys)


def test_a_mislabelled_clip_is_the_first_suspect(work):
    (_, first), *others = read_table(work / "exp/folders/suspects.tsv", ["path"])
    assert (first["path"], first["language"], first["heard"]) == (
        str(work / "corpus/es/es3/<wrong>.wav"),
        "es",
        "de",
    )
    assert len(others) < 3
    assert "es3/&lt;wrong&gt;.wav" in (work / "exp/folders/report.html").read_text(encoding="utf-8")


def test_music_gets_no_language_and_changes_no_answer(model):
    music, spoken = tune(40, RATE, 21), np.pad(speech("es", 4), (RATE // 2, 0))
    found = model.identify(music, RATE, force=True, timeline=True)
    assert (found.reason, found.shares, found.spans) == ("no speech", {}, [])
    held, alone = model.identify(np.r_[music, spoken], RATE), model.identify(spoken, RATE)
    assert (held.language, held.shares) == ("es", {"es": 1})
    assert held.speech_seconds == pytest.approx(alone.speech_seconds, abs=0.1)


def test_the_verdict_shares_and_timeline_agree(model, programme):
    found = model.identify(programme, RATE, timeline=True)
    assert (found.language, list(found.shares)) == ("es", ["es", "en"])
    assert found.shares["es"] == pytest.approx(0.6, abs=0.05)
    assert found.scores["es"] == pytest.approx(0.6, abs=0.1)
    assert [(span.language, span.channel) for span in found.spans] == [("en", None), ("es", None)]
    assert [time for span in found.spans for time in (span.start, span.end)] == pytest.approx(
        [0, 20, 50, 80], abs=0.7
    )
    assert min(span.score for span in found.spans) > 0.8
    assert model.identify(programme, RATE).shares == found.shares


def test_a_short_jingle_is_in_no_span_and_a_pause_as_long_is(model):
    def count(gap):
        return len(model.identify(np.r_[speech("en", 6), gap, speech("en", 6)], RATE, timeline=True).spans)

    assert (count(tune(3, RATE, 22)), count(np.zeros(3 * RATE))) == (2, 1)


def test_one_language_in_many_windows_has_the_scores_of_the_whole_piece(model):
    samples = speech("de", 40)
    found, (piece,) = (
        model.identify(samples, RATE, timeline=True),
        model.parts.frontend.pieces([samples[::2]]),
    )
    listener = model.ear(["fusion"])._listener
    parts, whole = listener.score_in_parts(piece), listener.pool([piece])
    assert len(parts) >= 4
    assert type(whole)(parts).scores["linear-units"] == pytest.approx(whole.scores["linear-units"])
    assert [span.score for span in found.spans] == pytest.approx([found.scores["de"]])


def test_each_side_of_a_call_has_its_language(model, tmp_path):
    call = np.column_stack([speech("en", 16), np.pad(speech("es", 10, 1), (0, 6 * RATE))])
    path = write_audio(tmp_path / "call.wav", call, RATE)
    (found,) = identify(model.folder, "--timeline", path)
    assert (found["language"], list(found["shares"])) == ("en", ["en", "es"])
    assert {(span["language"], span["channel"]) for span in found["spans"]} == {("en", 0), ("es", 1)}
    shares = sublid("identify", "--model", model.folder, path).stdout.rstrip().split("\t")[3]
    assert shares == f"en {found['shares']['en']:.0%}, es {found['shares']['es']:.0%}"
    (span,) = model.identify(path, channel=1, timeline=True).spans
    assert (span.language, span.channel) == ("es", 1)
    doubled = model.identify(call[:, [0, 0]], RATE)
    assert doubled.speech_seconds == model.identify(call[:, 0], RATE).speech_seconds


def test_speech_that_is_clearly_in_no_allowed_language_is_unknown(model, programme):
    found = model.identify(programme, RATE, languages=["en", "de"], timeline=True)
    assert (found.language, found.reason, list(found.shares)) == (None, "unknown language", ["unknown", "en"])
    assert [span.language for span in found.spans] == ["en", None]
    forced = model.identify(programme, RATE, languages=["en", "de"], force=True, timeline=True)
    assert forced.language and "unknown" not in forced.shares and all(span.language for span in forced.spans)


def test_an_mfcc_model_can_say_unknown(model):
    assert [model.identify(speech(language, 10), RATE).reason for language in ("zh", "hi", "es")] == [
        "unknown language",
        "unknown language",
        None,
    ]


@settings(max_examples=4)
@given(st.integers(0, 100), st.sampled_from([1, 2]))
def test_a_streams_final_verdict_is_the_files(model, programme, seed, channels):
    samples = np.column_stack([programme, programme[::-1]])[:, :channels]
    stream = model.stream(RATE, timeline=True)
    for chunk in np.split(samples, np.sort(np.random.default_rng(seed).integers(len(samples), size=30))):
        stream.push(chunk)
    assert stream.close() == stream.close() == model.identify(samples, RATE, timeline=True)
    with pytest.raises(api.SublidError, match="closed"):
        stream.push(samples[:10])


def test_a_stream_is_renewed_each_second_and_follows_a_change(model, programme):
    stream = model.stream(RATE)
    updates = [stream.push(chunk) for chunk in programme.reshape(-1, RATE // 10)]
    assert updates[0].reason == "no speech"
    assert {found.language for found in updates[40:500]} == {"en"}
    assert 47 <= len({found.speech_seconds for found in updates}) <= 56
    assert updates[-1].language == "es"
    assert updates[-1].speech_seconds == pytest.approx(stream.close().speech_seconds, abs=1.5)


def test_a_streams_memory_does_not_grow(model, programme):
    stream, sizes = model.stream(RATE), []
    tracemalloc.start()
    for _ in range(12):
        stream.push(programme.copy())
        sizes.append(
            tracemalloc.get_traced_memory()[0] - sum(b.base.nbytes for b in stream._ear._cutter.waiting)
        )
    tracemalloc.stop()
    assert min(sizes[8:]) < min(sizes[:4]) + 100_000


def test_live_lines_come_while_the_pipe_is_open(model):
    data = (speech("es", 8) * 32767).astype("<i2").tobytes()
    command = [sys.executable, "-m", "sublid.cli", "identify", "--model", model.folder, "--json"]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": ENVIRONMENT}
    with subprocess.Popen([*command, "--live", "--raw-rate=16000", "-"], **options) as process:
        process.stdin.write(data)
        process.stdin.flush()
        lines = [json.loads(process.stdout.readline()) for _ in range(6)]
        assert not any(line["final"] for line in lines)
        process.stdin.close()
        last = json.loads(process.stdout.readlines()[-1])
    whole = subprocess.run(
        [*command, "--raw-rate=16000", "-"], input=data, capture_output=True, env=ENVIRONMENT
    )
    assert last == json.loads(whole.stdout) | {"final": True}
    assert (last["path"], last["language"]) == ("-", "es")


def test_bytes_files_and_raw_samples_give_the_paths_answer(model, tmp_path):
    path = write_audio(tmp_path / "a.wav", speech("de", 4), RATE)
    expected, raw = model.identify(path), soundfile.read(path, dtype="int16")[0].tobytes()
    assert expected.language == "de"
    assert model.identify(path.read_bytes()) == model.identify(io.BytesIO(path.read_bytes())) == expected
    assert model.identify(bytearray(raw), RATE) == expected


def test_a_damaged_file_gives_what_can_be_read_and_says_so(model, tmp_path):
    path = write_audio(tmp_path / "a.wav", speech("de", 8), RATE)
    path.write_bytes(path.read_bytes()[: 8 * RATE])
    (found,) = identify(model.folder, path)
    assert (found["language"], found["warning"][:12]) == ("de", "is truncated")
    for command in ("identify", "tokenize"):
        assert f"warning: {path} is truncated" in sublid(command, "--model", model.folder, path).stderr


def test_max_seconds_samples_all_of_a_recording_and_passes_over_music(model):
    samples = np.concatenate([speech("en", 60), speech("es", 10, 1), tune(50, RATE, 23)])
    found = model.identify(samples, RATE, max_seconds=20, timeline=True)
    assert found.speech_seconds == pytest.approx(19, abs=1.5)
    assert [(span.language, round(span.start)) for span in found.spans] == [("en", 30), ("es", 60)]
    assert model.identify(samples, RATE, max_seconds=200) == model.identify(samples, RATE)
    with pytest.raises(api.SublidError, match="1 or more"):
        model.identify(samples, RATE, max_seconds=0)


def test_a_model_goes_to_a_process_pool(model):
    clips = [speech(language, 4) for language in ("en", "es")]
    expected = [model.identify(clip, RATE) for clip in clips]
    assert len(pickle.dumps(model)) < 1000
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert list(pool.map(model.identify, clips, [RATE] * 2)) == expected
