"""The Whisper front end: its graph, its windows, what it refuses, and how it compares with transformers."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from random_whisper import HIDDEN, MELS, WIDTH, slow_whisper, standardized, write_random_whisper
from safetensors.numpy import load_file, save_file

from sublid.encoder.build import build_network
from sublid.encoder.checkpoint import read_checkpoint
from sublid.encoder.encoder import Encoder
from sublid.encoder.mel import levelled_log_mel, log_mel, mel_power, with_silence
from sublid.encoder.network import open_session
from sublid.encoder.origin import PINNED, Origin, fetch, find_origin
from sublid.encoder.padding import Padding, summarize_deep_padding, summarize_padding
from sublid.encoder.whisper import WhisperGraph
from sublid.encoder.windows import find_windows
from sublid.errors import SublidError
from sublid.features.windowing import speech_windows


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("whisper")


@pytest.fixture(scope="module", autouse=True)
def weights(folder):
    return write_random_whisper(folder)


@pytest.fixture(scope="module")
def network(folder):
    return build_network(str(folder))


def load_checkpoint(name):
    return read_checkpoint(fetch(find_origin(name))[0])


def run_graph(checkpoint, mel, pooling, padding=None, quantize=False):
    whisper = WhisperGraph(checkpoint, padding, quantize)
    pieces = whisper.graph.serialize({"frames": whisper.frames, "pooled": whisper.pooled}, {})
    session = open_session(b"".join(pieces))
    return session.run(None, {"mel": mel.astype(np.float32), "pooling": pooling.astype(np.float32)})


def random_window(length):
    rng = np.random.default_rng(length)
    return rng.normal(size=(2 * length, MELS)), rng.dirichlet(np.ones(length))


def noise(seconds):
    return np.random.default_rng(0).normal(0, 0.1, int(16000 * seconds)).astype(np.float32)


def flags(seconds, *spans):
    speech = np.zeros(int(100 * seconds), dtype=bool)
    for start, end in spans:
        speech[round(100 * start) : round(100 * end)] = True
    return speech


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("length", [1, 2, 37])
@pytest.mark.parametrize("quantize, tolerance", [(False, 1e-5), (True, 0.08)])
def test_graph_computes_whisper(folder, weights, length, quantize, tolerance):
    found = run_graph(load_checkpoint(str(folder)), *random_window(length), quantize=quantize)
    for ours, expected in zip(found, slow_whisper(weights, *random_window(length))):
        assert relative_error(ours, expected) < tolerance


def test_a_padding_frame_counts_as_that_many_copies(folder):
    checkpoint, window = load_checkpoint(str(folder)), random_window(9)
    states, counts = np.random.default_rng(0).normal(size=(5, 3, WIDTH)), np.array([1, 4, 20])
    _, counted = run_graph(checkpoint, *window, Padding(states, counts))
    _, copied = run_graph(checkpoint, *window, Padding(states.repeat(counts, axis=1), np.ones(25)))
    _, once = run_graph(checkpoint, *window, Padding(states, np.ones(3)))
    assert relative_error(counted, copied) < 1e-5 and relative_error(counted, once) > 0.01


def test_padding_keeps_one_frame_of_each_kind_however_rare():
    kinds, counts = np.random.default_rng(0).normal(size=(3, 16, 8)), np.arange(1, 17) ** 2
    padding = summarize_padding(kinds.repeat(counts, axis=1))
    order = np.argsort(padding.counts)
    assert np.array_equal(padding.counts[order], counts) and np.array_equal(padding.states[:, order], kinds)


def test_deep_padding_keeps_attended_frames_that_look_like_any_other():
    rng = np.random.default_rng(0)
    states = rng.normal(size=(8, 32, 8)).repeat(10, axis=1) + rng.normal(0, 1e-3, (8, 320, 8))
    attention = rng.permutation(320)
    padding = summarize_deep_padding(states, attention)
    alone = padding.states[0, padding.counts == 1]
    assert all((alone == frame).all(axis=1).any() for frame in states[0, attention >= 320 - 48])
    assert padding.counts.sum() == 320 and padding.states.shape == (3, 80, 8)


def test_a_layer_at_a_time_computes_whisper(folder, weights):
    windows = [random_window(length) for length in (5, 37)]
    whisper = WhisperGraph(load_checkpoint(str(folder)), None, quantize=False)
    *states, last = whisper.walk([mel.astype(np.float32) for mel, _ in windows])
    for window, (state,), (languages, *attention) in zip(windows, states[5], last):
        frames, pooled = slow_whisper(weights, *window)
        assert relative_error(standardized(state[0]), frames) < 1e-5
        assert relative_error(languages, pooled[-3:]) < 1e-5
        assert np.allclose(np.sum(attention, axis=2), 1)


def test_silence_is_what_zero_samples_give():
    whole = log_mel(mel_power(np.pad(noise(1), (0, 16000)), np.arange(200), 80))
    assert np.allclose(with_silence(whole[:110], 200), whole, atol=1e-6)


def test_a_deep_network_with_stored_padding_stays_near_its_padded_original(tmp_path):
    write_random_whisper(tmp_path, {"encoder": 8, "decoder": 2})
    samples = noise(2)
    (window,) = find_windows(noise(2), flags(2, (0, 2)))
    found = Encoder(build_network(str(tmp_path), quantize=False)).encode_window(samples, window)
    checkpoint, mel = load_checkpoint(str(tmp_path)), levelled_log_mel(samples, window.frames, MELS)
    _, padded = run_graph(checkpoint, with_silence(mel, 1200), np.r_[np.full(100, 0.01), np.zeros(500)])
    _, bare = run_graph(checkpoint, mel, np.full(100, 0.01))
    assert relative_error(found, padded) < relative_error(bare, padded) / 3


def test_a_checkpoint_that_needs_all_its_padding_is_refused(folder, weights, tmp_path):
    """No two of its positions are alike, and its decoder's choice among 200 languages hangs on a single one."""
    shutil.copy(folder / "config.json", tmp_path)
    languages = {f"<|l{token}|>": token for token in range(4, 204)}
    (tmp_path / "generation_config.json").write_text(json.dumps({"lang_to_id": languages}))
    strong = ("encoder.embed_positions", "encoder_attn.q_proj", "encoder_attn.out_proj", "decoder.layer_norm")
    changed = {k: v * (100 if k.removesuffix(".weight").endswith(strong) else 1) for k, v in weights.items()}
    changed["decoder.embed_tokens.weight"] = np.random.default_rng(0).normal(size=(204, WIDTH))
    save_file({k: v.astype(np.float32) for k, v in changed.items()}, tmp_path / "model.safetensors")
    with pytest.raises(SublidError, match="without its full 30 s of padding"):
        build_network(str(tmp_path))


def test_int8_weights_cannot_overflow_16_bit_pairs(network):
    tensors = [onnx.numpy_helper.to_array(t) for t in onnx.load_from_string(network).graph.initializer]
    assert 2 * 255 * max(np.abs(t.astype(int)).max() for t in tensors if t.dtype == np.int8) < 2**15


def test_a_tone_peaks_in_its_mel_band_and_frame():
    samples = np.zeros(16000, dtype=np.float32)
    samples[7800:8200] = np.sin(2 * np.pi * 1000 * np.arange(400) / 16000)
    mel = log_mel(mel_power(samples, np.arange(100), 80))
    # 1 kHz is mel 15 of 45.25, so it is nearest the centre of band 15 / 45.25 * 81 - 1 = 25.9.
    assert np.unravel_index(mel.argmax(), mel.shape) == (50, 26)
    assert mel.max() - mel.min() == pytest.approx(2)


@given(st.lists(st.integers(1, 700), min_size=1, max_size=12), st.booleans())
def test_windows_hold_all_speech_once_in_bounded_lengths(runs, first):
    speech = np.repeat(np.arange(len(runs)) % 2 == first, runs)
    windows = speech_windows(speech)
    near = [t for t in range(len(speech)) if speech[max(t - 5, 0) : t + 6].any()]
    assert [t for window in windows for t in window] == near
    assert all(speech[window].any() and len(window) <= 600 for window in windows)
    assert len(windows) < 2 or min(map(len, windows)) >= 200


def test_windows_are_cut_at_a_pause():
    speech = np.ones(800, dtype=bool)
    speech[425:436] = False
    _, second = speech_windows(speech)
    assert 425 < second[0] < 436


def test_encoded_piece(network):
    encoder = Encoder(network)
    sizes = {"hidden3": HIDDEN, "hidden4": HIDDEN, "encoder": WIDTH, "decoder": WIDTH, "languages": 3}
    assert list(encoder.layout.items()) == list(sizes.items()) and encoder.languages == ["en", "es", "eu"]
    encoded = encoder.encode(noise(20.015), flags(20.01, (1, 7), (12, 18.01)))
    assert encoded.frames.shape == (1000, WIDTH) and encoded.pooled.shape == (2, sum(encoder.blocks))
    assert np.array_equal(np.flatnonzero(encoded.covered), np.r_[45:355, 595:906])
    assert np.allclose(encoded.frames.std(axis=1), encoded.covered, atol=1e-3)
    assert encoded.seconds == pytest.approx([6, 6.01])
    assert np.exp(encoded.pooled[:, -3:]).sum(axis=1) == pytest.approx([1, 1], abs=1e-5)


def test_one_window_can_be_encoded_again_whole_or_in_part(network):
    encoder, samples, speech = Encoder(network), noise(20), flags(20, (1, 7), (12, 18))
    encoded, (_, second) = encoder.encode(samples, speech), find_windows(samples, speech)
    assert np.array_equal(second.frames, encoded.windows[1].frames) and second.seconds == pytest.approx(6)
    assert np.array_equal(encoder.encode_window(samples, second.first(30)), encoded.pooled[1])
    opening = encoder.encode_window(samples, second.first(2))
    assert np.array_equal(opening, encoder.encode(samples, flags(13.9, (12, 13.9))).pooled[0])
    assert second.first(2).seconds == pytest.approx(1.9) and second.first(0).seconds > 0


@pytest.mark.parametrize("length", [0, 159, 160, 319, 320, 321, 480, 700])
@pytest.mark.parametrize("speech", [False, True])
@pytest.mark.parametrize("level", [0, 1])
def test_shortest_pieces(network, length, speech, level):
    encoded = Encoder(network).encode(level * noise(1)[:length], np.full(length // 160, speech))
    assert len(encoded.frames) == length // 320 and len(encoded.pooled) == (speech and length >= 320)
    assert np.isfinite(encoded.pooled).all()


def test_result_ignores_level_and_what_lies_far_from_speech(folder):
    encoder, samples = Encoder(build_network(str(folder), quantize=False)), noise(3)
    plain = encoder.encode(samples, flags(3, (1, 2)))
    assert relative_error(encoder.encode(1e-4 * samples, flags(3, (1, 2))).pooled, plain.pooled) < 1e-4
    late = encoder.encode(np.concatenate([5 * noise(40), samples]), flags(43, (41, 42)))
    assert np.array_equal(late.pooled, plain.pooled)


def test_building_is_repeatable(folder, network):
    assert build_network(str(folder)) == network


def test_shards_give_the_same_network_under_another_checksum(folder, network, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("*.safetensors"))
    tensors = load_file(folder / "model.safetensors")
    places = {name: f"part{index % 2}.safetensors" for index, name in enumerate(tensors)}
    (copy / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    for part in ("part0.safetensors", "part1.safetensors"):
        with pytest.raises(SublidError, match=f"lacks {part}"):
            build_network(str(copy))
        save_file({name: tensors[name] for name in tensors if places[name] == part}, copy / part)
    sharded, whole = Encoder(build_network(str(copy))), Encoder(network)
    assert np.array_equal(*(e.encode(noise(1), flags(1, (0, 1))).pooled for e in (sharded, whole)))
    assert sharded.checkpoint == "copy" and sharded.revision != whole.revision
    (copy / "model.safetensors.index.json").write_text("[]")
    with pytest.raises(SublidError, match="does not list files of weights"):
        build_network(str(copy))


def test_a_folders_checksum_follows_its_content_and_not_its_place(folder, network, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert find_origin(str(copy)).revision == Encoder(network).revision
    (copy / "model.safetensors").write_bytes((copy / "model.safetensors").read_bytes()[:-4] + bytes(4))
    assert find_origin(str(copy)).revision != Encoder(network).revision


def test_names_and_revisions():
    turbo = PINNED["turbo"]
    for name in ("turbo", "openai/whisper-large-v3-turbo", f"turbo@{turbo.revision}"):
        assert find_origin(name) == turbo
    assert find_origin("medium@main") == Origin("openai/whisper-medium", "main")
    assert find_origin("someone/whisper@refs/pr/1") == Origin("someone/whisper", "refs/pr/1")
    assert find_origin("someone/whisper") == Origin("someone/whisper", "main")


def test_a_network_that_does_not_name_its_checkpoint_still_runs(network):
    model = onnx.load_from_string(network)
    description = json.loads(model.metadata_props[0].value)
    del description["checkpoint"], description["revision"]
    model.metadata_props[0].value = json.dumps(description)
    old, new = Encoder(model.SerializeToString()), Encoder(network)
    assert np.array_equal(*(e.encode(noise(1), flags(1, (0, 1))).pooled for e in (old, new)))
    assert old.checkpoint is old.revision is None


def test_running_needs_no_build_libraries(network, tmp_path):
    (tmp_path / "encoder.onnx").write_bytes(network)
    script = (
        "import pathlib, sys; from sublid.encoder.encoder import Encoder; Encoder(pathlib.Path(sys.argv[1]));"
        "assert not {'onnx', 'huggingface_hub', 'safetensors', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "encoder.onnx"], check=True)


def test_a_network_that_names_another_file_is_refused(network, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load_from_string(network), "split.onnx", save_as_external_data=True, location="rest")
    with pytest.raises(SublidError, match="split.onnx: it refers to data in other files"):
        Encoder(tmp_path / "split.onnx")


def test_damaged_and_foreign_networks_are_refused(network):
    foreign = onnx.load_from_string(network)
    del foreign.metadata_props[:]
    for content in (b"", network[: len(network) // 2], foreign.SerializeToString()):
        with pytest.raises(SublidError, match="Copy the model again"):
            Encoder(content)


def test_a_network_that_fails_on_running_says_so(network):
    model = onnx.load_from_string(network)
    model.metadata_props[0].value = json.dumps(json.loads(model.metadata_props[0].value) | {"num_mels": 40})
    with pytest.raises(SublidError, match="Copy the model again"):
        Encoder(model.SerializeToString()).encode(noise(1), flags(1, (0, 1)))


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("model.safetensors", None, "lacks model.safetensors"),
        ("model.safetensors", "version https://git-lfs", "not a complete multilingual Whisper"),
        ("generation_config.json", "{}", "no 'lang_to_id'.*English-only"),
        ("config.json", "{", "not a complete multilingual Whisper"),
    ],
)
def test_bad_folders_are_named(folder, tmp_path, name, content, message):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).unlink()
    if content:
        (copy / name).write_text(content)
    with pytest.raises(SublidError, match=message):
        build_network(str(copy))


def test_offline_uses_the_cache_or_says_what_to_do(folder, network, tmp_path, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(SublidError, match="(?s)cannot download.*openai/whisper-base.*frontend=mfcc"):
        build_network("base")
    repository = tmp_path / "models--openai--whisper-base"
    shutil.copytree(folder, repository / "snapshots" / ("0" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("0" * 40)
    moving = Encoder(build_network("base@main"))
    assert (moving.checkpoint, moving.revision) == ("openai/whisper-base", "0" * 40)
    assert np.array_equal(*(e.encode(noise(1), flags(1, (0, 1))).pooled for e in (moving, Encoder(network))))
    with pytest.raises(SublidError, match=f"cannot download.*{PINNED['base'].revision}"):
        build_network("base")
    shutil.copytree(folder, repository / "snapshots" / PINNED["base"].revision)
    assert Encoder(build_network("base")).revision == PINNED["base"].revision


@pytest.fixture(scope="module")
def clips(shared):
    paths = sorted(shared.glob("corpora/commonvoice/*/clips/*.mp3"))[::140]
    return [soxr.resample(*soundfile.read(path, dtype="float32"), 16000) for path in paths]


def transformers_whisper(size):
    """A function from samples to Whisper's log-mel, encoder states and language log-posteriors, over 30 s."""
    import torch
    from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

    model = WhisperForConditionalGeneration.from_pretrained(f"openai/whisper-{size}")
    start = torch.tensor([[model.config.decoder_start_token_id]])
    languages = sorted(model.generation_config.lang_to_id.values())

    @torch.no_grad()
    def run(samples):
        mel = WhisperFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt").input_features
        output = model(mel, decoder_input_ids=start, output_hidden_states=True)
        states = [state[0].numpy() for state in output.encoder_hidden_states]
        return mel[0].numpy().T, states, output.logits[0, 0, languages].log_softmax(0).numpy()

    return run


@pytest.mark.peers
@pytest.mark.real
@pytest.mark.parametrize("size, layer", [("tiny", 3), ("base", 5)])
def test_float_graph_equals_transformers(clips, size, layer):
    mel, states, languages = transformers_whisper(size)(clips[0])
    padded = np.pad(clips[0], (0, 480000 - len(clips[0])))
    assert np.abs(log_mel(mel_power(padded, np.arange(3000), 80)) - mel).max() < 1e-3
    frames, pooled = run_graph(load_checkpoint(size), mel, np.full(1500, 1 / 1500))
    assert relative_error(frames, standardized(states[layer])) < 1e-3
    assert np.abs(pooled[-len(languages) :] - languages).max() < 0.01


@pytest.mark.peers
@pytest.mark.real
def test_int8_on_a_clips_own_length_stays_near_padded_transformers(monkeypatch, clips):
    reference, encoder = transformers_whisper("base"), Encoder(build_network("base"))
    overlaps = []
    for clip in clips:
        _, states, languages = reference(clip)
        monkeypatch.setattr("sublid.features.windowing._CHANGE", np.inf)  # each clip is one window
        encoded = encoder.encode(clip, np.ones(len(clip) // 160, dtype=bool))
        cosines = (encoded.frames * standardized(states[5][: len(encoded.frames)])).mean(axis=1)
        assert np.median(cosines) > 0.95
        overlaps.append(np.exp((encoded.pooled[0, -len(languages) :] + languages) / 2).sum())
    assert np.mean(overlaps) > 0.95


@pytest.mark.peers
@pytest.mark.real
def test_turbo_names_languages_without_its_full_padding(shared):
    encoder = Encoder(build_network("turbo"))
    for language in ("de", "it", "ja", "zh-CN"):
        path = min((shared / "corpora" / "commonvoice" / language).glob("clips/*.mp3"))
        samples = soxr.resample(*soundfile.read(path, dtype="float32"), 16000)
        row = encoder.encode(samples, np.ones(len(samples) // 160, dtype=bool)).pooled[0]
        assert encoder.languages[row[-len(encoder.languages) :].argmax()] == language[:2]
