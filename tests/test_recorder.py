"""`sublid record` from files, pipes and a sound device."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from recorded_corpus import PROMPTS, PROTOCOL, RATE, pause, record, with_noise

from sublid.errors import SublidError
from sublid.recording.protocol import TEMPLATE, read_protocol
from sublid.recording.store import Speaker

ROOT = Path(__file__).resolve().parent.parent
MAIN = """
import sys, recorded_corpus, sublid.errors
with sublid.errors.reported():
    sys.exit(recorded_corpus.record(*sys.argv[1:]))
"""
NAMES = [name for name, _, _ in PROMPTS]


def answers(*pitches, rate=RATE):
    """For each pitch in Hz: 3 s of quiet, a 2 s tone and 5 s of quiet."""
    tones = [0.3 * np.sin(2 * np.pi * pitch * np.arange(2 * RATE) / RATE) for pitch in pitches]
    samples = with_noise([piece for tone in tones for piece in (pause(3), tone, pause(5))], seed=pitches)
    return samples if rate == RATE else soxr.resample(samples, RATE, rate)


def pcm(samples):
    return np.rint(samples * 32768).astype("<i2").tobytes()


def pitch_of(samples, rate=RATE):
    return round(np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples))


def pitches_in(folder):
    return {path.stem: pitch_of(*soundfile.read(path)) for path in folder.glob("*.wav")}


def start(*arguments, **options):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
    return subprocess.Popen([sys.executable, "-c", MAIN, *map(str, arguments)], cwd=ROOT / "tests", **options)


@pytest.fixture
def base(tmp_path):
    (tmp_path / "protocol.toml").write_text(PROTOCOL)
    return ["--corpus", tmp_path / "corpus", "--protocol", tmp_path / "protocol.toml"]


@pytest.fixture
def sit(tmp_path, base):
    def play(samples, *arguments):
        soundfile.write(tmp_path / "input.wav", samples, RATE)
        return record(*base, "--input", tmp_path / "input.wav", *arguments)

    return play


@pytest.fixture
def first(tmp_path):
    return tmp_path / "corpus" / "spk0001"


def test_a_file_answers_the_prompts_in_order(sit, first, capsys):
    played = answers(200, 300, 400, 500)
    assert sit(played, "--language", "kn") == 0
    assert pitches_in(first) == dict(zip(NAMES, [200, 300, 400, 500]))
    stored, rate = soundfile.read(first / "personal.wav", dtype="float32")
    assert rate == 16000
    assert np.array_equal(stored, played.reshape(-1, RATE)[[2, 3, 4, 9]].ravel())
    assert [take.language for take in Speaker(first).takes()] == ["en", "kn", "kn", "kn"]
    output = capsys.readouterr().out
    assert "Say picture." in output and "SNR 37 dB, 0 clipped" in output and "warning" not in output


def test_a_sitting_resumes_and_never_overwrites(sit, first):
    assert sit(answers(200), "--language", "kn") == 1
    assert sit(answers(500), "--speaker", "spk0001", "--prompt", "picture") == 0
    sit(answers(900), "--speaker", "spk0001", "--prompt", "picture")
    assert sit(answers(300, 400), "--speaker", "spk0001") == 0
    assert pitches_in(first) == dict(zip(NAMES, [200, 300, 400, 500]))
    sit(answers(700), "--language", "ta")
    assert pitches_in(first.with_name("spk0002")) == {"personal": 700}


def test_left_over_speech_is_reported(sit, capsys):
    sit(answers(200, 300), "--language", "kn", "--prompt", "picture")
    assert "left over" in capsys.readouterr().out


def test_accepted_takes_survive_a_kill_and_the_same_input_resumes(base, sit, first):
    played = answers(200, 300, 400, 500)
    with start(*base, "--language", "kn", "--input", "-", "--raw-rate", RATE) as process:
        process.stdin.write(pcm(played[: 24 * RATE]))
        process.stdin.flush()
        while not (first / "passage.wav").exists():
            assert process.poll() is None
            time.sleep(0.02)
        with pytest.raises(SublidError, match="another sitting"):
            sit(played, "--speaker", "spk0001")
        process.send_signal(signal.SIGKILL)
    assert pitches_in(first) == {"personal": 200, "passage": 300}
    assert sit(played, "--speaker", "spk0001") == 0
    assert pitches_in(first) == dict(zip(NAMES, [200, 300, 400, 500]))


def test_a_failed_write_leaves_no_take(sit, first, monkeypatch):
    def full_disk(descriptor):
        if os.fstat(descriptor).st_size > RATE:
            raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full_disk)
        sit(answers(200), "--language", "kn")
    assert Speaker(first).takes() == []
    sit(answers(300), "--speaker", "spk0001")
    assert pitches_in(first) == {"personal": 300}


def test_standard_input_takes_a_stereo_wav_stream_and_refuses_bare_samples(base, first, tmp_path):
    arguments = [*base, "--language", "kn", "--input", "-", "--prompt", "picture"]
    output, _ = start(*arguments).communicate(pcm(answers(200)))
    assert b"--raw-rate" in output and b"Traceback" not in output and not first.exists()
    soundfile.write(tmp_path / "in.wav", np.tile(answers(440, rate=44100)[:, None], 2), 44100)
    start(*arguments).communicate((tmp_path / "in.wav").read_bytes())
    assert pitches_in(first) == {"picture": 440}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--speaker", "spk0002"], "new speaker"),
        (["--speaker", "spk0001", "--language", "ta"], "is kn, not ta"),
        (["--speaker", "../x", "--language", "ta"], "--speaker is '../x'"),
        (["--language", "kn", "--prompt", "pictur"], "no prompt 'pictur'"),
    ],
)
def test_bad_arguments_enrol_nobody(sit, first, arguments, message):
    sit(answers(200), "--language", "kn")
    with pytest.raises(SublidError, match=message):
        sit(answers(300), *arguments)
    assert list(first.parent.iterdir()) == [first]


def test_the_template_has_the_thesis_prompts_and_limits():
    prompts = read_protocol(TEMPLATE, "kn")
    assert [prompt.seconds for prompt in prompts] == [30, 40, 40, 50, 40, 40, 40, 40, 40, 60, 60, 60, 60, 60]
    assert " ".join(prompt.language for prompt in prompts) == "kn kn en en kn kn en kn en kn kn kn en hi"
    assert [prompt.id for prompt in prompts if prompt.optional] == ["passage-hi"]


def test_text_is_chosen_by_native_language(tmp_path):
    path = tmp_path / "protocol.toml"
    path.write_text(PROTOCOL.replace('text = "Say personal."', 'text.eu = "Kaixo"\ntext.default = "Hello"'))
    assert [read_protocol(path, language)[0].text for language in ("eu", "es")] == ["Kaixo", "Hello"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"passage-en"', '"Passage"', "prompt 3.*already in use"),
        ('"picture"', '"../picture"', "prompt 4: id"),
        ('"free"', '"chat"', "prompt 4: kind"),
        ("60", '"60"', "prompt 1: seconds"),
        ("language", "lang", "unknown key 'lang'"),
        ("text =", "audio =", "does not exist"),
        ("text =", "text.ta =", "no text or audio for a speaker of kn"),
        ("[[prompt]]", "[[prompts]]", "prompt.. tables"),
        ('"read"', "read", "not TOML"),
    ],
)
def test_bad_protocols_are_refused(tmp_path, old, new, message):
    (tmp_path / "protocol.toml").write_text(PROTOCOL.replace(old, new))
    with pytest.raises(SublidError, match=message):
        read_protocol(tmp_path / "protocol.toml", "kn")


def virtual_card(folder):
    """An environment with ALSA devices that capture from heard.raw and play into played.raw."""
    (folder / "heard.raw").touch()
    (folder / "asound.conf").write_text(
        f'pcm.microphone {{ type file; slave.pcm {{ type null }} file "/dev/null"\n'
        f'infile "{folder}/heard.raw" }}\n'
        f'pcm.loudspeaker {{ type file; slave.pcm {{ type null }} file "|cat >> {folder}/played.raw" }}\n'
    )
    return os.environ | {"ALSA_CONFIG_PATH": f"/usr/share/alsa/alsa.conf:{folder}/asound.conf"}


@pytest.mark.peers
def test_a_sitting_through_portaudio(base, first, tmp_path):
    environment = virtual_card(tmp_path)
    assert b"microphone" in start("--list-devices", env=environment).communicate()[0]
    output, _ = start(*base, "--language", "kn", "--device", "absent", env=environment).communicate()
    assert b"--list-devices" in output and b"Traceback" not in output

    soundfile.write(tmp_path / "ask.wav", answers(900)[3 * RATE : 4 * RATE], RATE)
    (tmp_path / "protocol.toml").write_text(PROTOCOL.replace("text =", 'audio = "ask.wav"\ntext =', 1))
    devices = ["--device", "microphone", "--output-device", "loudspeaker"]
    terminal, screen = os.openpty()
    shown = bytearray()

    def reply(keys, speaking=None):
        """Waits for the next question, and answers it with the microphone ready to hear `speaking`."""
        asked = shown.count(b" > ")
        while shown.count(b" > ") == asked:
            shown.extend(os.read(terminal, 65536))
        if speaking is not None:
            np.concatenate([speaking, pause(5)]).tofile(tmp_path / "heard.raw")
        process.stdin.write(f"{keys}\n".encode())
        process.stdin.flush()

    with start(*base, "--language", "kn", *devices, env=environment, stdout=screen) as process:
        os.close(screen)
        reply("", with_noise([pause(10)]))
        reply("", (4 * answers(200)).clip(-1, 1))
        reply("r", answers(300))
        for keys in ("l", "a", "s"):
            reply(keys)
        reply("", answers(400))
        reply("")
        reply("q")
    os.close(terminal)
    assert process.returncode == 0
    assert pitches_in(first) == {"personal": 300, "passage-en": 400}
    assert json.loads((first / "personal.take.json").read_text())["warnings"] == []
    for expected in (b"No speech was heard", b"stay quiet", b"SPEAK      [####", b"CLIPPING", b"is clipped"):
        assert expected in shown
    played = np.fromfile(tmp_path / "played.raw", np.float32)
    assert (pitch_of(played[:RATE]), pitch_of(played[-4 * RATE :])) == (900, 300)
