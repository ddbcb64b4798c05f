"""Features, files and search against Kaldi, whose programs are in $SUBLID_KALDI."""

import numpy as np
import pytest
import soundfile
import soxr
from hmm_oracles import random_inventory, sample_frames

from benchmarks import kaldi
from sublid.decoding.decoder import Decoder, Grammar
from sublid.features.mfcc import Mfcc
from sublid.features.observations import observe
from sublid.io.archive import Archive, read_entry, write_archive
from sublid.lm.arpa import format_arpa
from sublid.lm.ngram import estimate
from sublid.units.inventory import expand

pytestmark = pytest.mark.peers

KALDI = Mfcc(16000, 400, 160, "povey", 0.97, 23, 12, 22, 20, 8000)
KALDI_TELEPHONE = Mfcc(8000, 200, 80, "povey", 0.97, 23, 12, 22, 20, 4000)
THESIS = Mfcc(8000, 160, 160, "hamming", 0.95, 23, 12, 22, 20, 4000)


@pytest.mark.real
@pytest.mark.parametrize(
    ("mfcc", "options"),
    [
        (KALDI, "--dither=0"),
        (KALDI_TELEPHONE, "--dither=0 --sample-frequency=8000"),
        (THESIS, kaldi.mfcc_options(THESIS)),
    ],
)
def test_mfccs_and_deltas_of_real_speech(shared, tmp_path, mfcc, options):
    clips = sorted(shared.glob("corpora/commonvoice/*/clips/*.mp3"))[::100]
    for clip in clips:
        samples, rate = soundfile.read(clip)
        soundfile.write(
            tmp_path / f"{clip.stem}.wav", soxr.resample(samples, rate, mfcc.sample_rate), mfcc.sample_rate
        )
    (tmp_path / "wav.scp").write_text("".join(f"{clip.stem} {clip.stem}.wav\n" for clip in clips))
    kaldi.run(f"compute-mfcc-feats {options} scp:wav.scp ark:static.ark", tmp_path)
    kaldi.run("add-deltas --delta-order=1 ark:static.ark ark,scp:x.ark,x.scp", tmp_path)
    theirs = Archive(tmp_path / "x")
    assert len(theirs) == len(clips) > 10
    for key, expected in theirs.items():
        frames = mfcc.compute(soundfile.read(tmp_path / f"{key}.wav", dtype="float32")[0])
        np.testing.assert_allclose(observe(frames, "deltas")[0], expected, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("program", "array"),
    [
        ("copy-feats", np.arange(12, dtype=np.float32).reshape(3, 4).T / 7),
        ("copy-feats", np.arange(12.0).reshape(3, 4) / 4),
        ("copy-feats", np.zeros((0, 13), np.float32)),
        ("copy-vector", np.array([1.5, -2], np.float32)),
        ("copy-vector", np.array([1.5, -2])),
        ("copy-int-vector", np.array([7, -1, 2**31 - 1])),
        ("copy-int-vector", np.zeros(0, np.int32)),
    ],
)
@pytest.mark.parametrize("source", ["ark:x.ark", "scp:x.scp"])
def test_kaldi_copies_our_archives(tmp_path, program, array, source):
    write_archive(tmp_path / "x", [("a", array), ("b", array)])
    kaldi.run(f"{program} {source} ark,scp:copy.ark,copy.scp", tmp_path)
    copy = Archive(tmp_path / "copy")
    assert list(copy) == ["a", "b"] and len(copy["b"]) == len(array)
    assert copy["b"].ravel().tolist() == array.ravel().tolist()


@pytest.mark.parametrize(("method", "header"), [(2, b"CM "), (3, b"CM2"), (5, b"CM3")])
def test_we_read_compressed_matrices_and_ranges_as_kaldi_does(tmp_path, monkeypatch, method, header):
    monkeypatch.chdir(tmp_path)
    write_archive(tmp_path / "x", [("a", np.random.default_rng(0).normal(size=(30, 5)).astype(np.float32))])
    (tmp_path / "range.scp").write_text("a small.ark:2[3:20,1:3]\n")
    kaldi.run(f"copy-feats --compress --compression-method={method} ark:x.ark ark:small.ark", tmp_path)
    kaldi.run("copy-feats scp:range.scp ark:plain.ark", tmp_path)
    assert (tmp_path / "small.ark").read_bytes()[4:7] == header
    np.testing.assert_allclose(read_entry("small.ark:2[3:20,1:3]"), read_entry("plain.ark:2"), atol=1e-5)


@pytest.mark.parametrize("smoothing", ["witten-bell", "kneser-ney", "k-tss"])
def test_arpa2fst_makes_an_acceptor_with_our_probabilities(tmp_path, smoothing):
    rng, names = np.random.default_rng(0), ["a", "tʃ", "a+b", "7"]
    ngram, string = estimate([rng.integers(3, size=60)], 4, 4, smoothing), rng.integers(4, size=40)
    (tmp_path / "lm.arpa").write_text(format_arpa(ngram, names), encoding="utf-8")
    printed = kaldi.run(
        "arpa2fst --disambig-symbol=#0 --write-symbol-table=words lm.arpa - | fstprint --isymbols=words",
        tmp_path,
    )
    rows = [line.split("\t") for line in printed.splitlines()]
    arcs = {(row[0], row[2]): (row[1], float(row[4]) if row[4:] else 0) for row in rows if len(row) > 3}
    state, cost = arcs[rows[0][0], "<eps>"]
    for unit in string:
        while (state, names[unit]) not in arcs:
            state, cost = arcs[state, "#0"][0], cost + arcs[state, "#0"][1]
        state, cost = arcs[state, names[unit]][0], cost + arcs[state, names[unit]][1]
    assert -cost == pytest.approx(ngram.log_probs(string).sum(), abs=1e-3)


@pytest.mark.parametrize(
    ("order", "phrases"), [(0, ()), (2, ()), (3, ()), (5, ((0, 1), (0, 1, 2), (3, 3), (5, 4, 0, 2)))]
)
def test_kaldis_exact_search_finds_our_path(tmp_path, order, phrases):
    rng = np.random.default_rng(order)
    inventory, size = random_inventory(rng, 6, 3, (4,)), 6 + len(phrases)
    spellings = [*([unit] for unit in range(6)), *phrases]
    text = rng.choice(size, (8, 50), p=rng.dirichlet(np.full(size, 3)))
    grammar = Grammar(estimate(text, size, order, "k-tss"), phrases, 1.5, 0.5, order > 2) if order else None
    frames = {
        f"u{i}": sample_frames(rng, inventory, [unit for symbol in line for unit in spellings[symbol]])[0]
        for i, line in enumerate(text)
    }
    write_archive(tmp_path / "feats", frames.items())
    kaldi.write_model(inventory, tmp_path)
    kaldi.write_graph(6, grammar, tmp_path)
    kaldi.run(kaldi.decode_command(kaldi.EXACT), tmp_path)
    theirs = kaldi.read_decodings(tmp_path, [len(spelling) for spelling in spellings])
    for key, utterance in frames.items():
        ours = Decoder(inventory, grammar).decode(
            inventory.state_scores(expand(utterance, inventory.streams))
        )
        assert (list(ours.units), list(ours.ends)) == (list(theirs[key].units), list(theirs[key].ends))
        assert ours.score == pytest.approx(theirs[key].score, abs=0.02)
        assert (ours.units >= 6).any() == bool(phrases)
