"""The speed benchmark's comparisons: a step of ours, then its peer on the first part of the same audio."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks import kaldi
from benchmarks.timing import Bench, Comparison, Timing, ceiling, time_command, time_kaldi, time_step
from sublid.arrays import Floats, Ints
from sublid.corpus.datadir import read_data_dir
from sublid.decoding.decoder import Decoder, Grammar
from sublid.decoding.paths import Decoding
from sublid.features.mfcc import Mfcc
from sublid.io.archive import Archive, write_archive
from sublid.io.store import load_arrays, save_arrays
from sublid.io.tables import read_table
from sublid.items import WHOLE, Item
from sublid.stages.archives import archive
from sublid.stages.features import speech_of
from sublid.stages.tokens import read_decodings
from sublid.systems.tokenizers import Tokenizer
from sublid.units.inventory import expand
from sublid.units.statistics import Statistics
from sublid.workflow.job import Job
from sublid.workflow.reopen import open_run

JOB = (sys.executable, "-m", "benchmarks.speed_jobs")
PAIR, SIX = ("es", "eu"), ("de", "en", "es", "hi", "ja", "zh-CN")
KALDI_FRAMES = {"frame_length": 0.025, "frame_shift": 0.01, "window": "povey", "preemphasis": 0.97}
DECODER = "gmm-decode-faster"
WIDE_BEAM = 1600
SETS = "train dev test"


def wholes(run: Job) -> list[Item]:
    return [item for item in speech_of(run).items if item.view == WHOLE]


def seconds(items: Sequence[Item]) -> float:
    return sum(item.duration for item in items)


def frames_of(run: Job, item: Item) -> Floats:
    (piece,) = speech_of(run).frames(item)
    return piece.frames


def _time_scoring(run: Job) -> float:
    time_step(run, "train_lm", "lang units phones clusters alignments tokens train", "lm")
    time_step(run, "train_phonotactics", "lang pronunciations", "phonotactics")
    time_step(run, "train_linear", f"lang units {SETS}", "linear")
    return time_step(run, "score", f"lang units phones lm phonotactics linear tokens {SETS}", "scores")


def mfcc(bench: Bench, rate: int) -> Iterator[Comparison]:
    count = bench.count(3200 * 8000 // rate)
    rows = bench.recordings(PAIR, {"train": 8, "test": count}, rate)
    run = bench.run("ogi_ts", rows, 0, sample_rate=rate, cut_seconds=[], systems="swrlm", **KALDI_FRAMES)
    time_step(run, "prepare_frontend", SETS, "frontend")
    cpu, run = time_step(run, "extract_features", f"frontend {SETS}", "features"), open_run(run.out)
    subset = read_data_dir(run.paths("data")[-1])[: count // 4 + 1]
    (bench.work / "wav.scp").write_text("".join(f"{u.id} {u.audio.path}\n" for u in subset))
    options = kaldi.mfcc_options(Mfcc(rate, rate // 40, rate // 100, "povey", 0.97, 23, 12, 22, 20, rate / 2))
    peer = time_kaldi(f"compute-mfcc-feats {options} scp:wav.scp ark,scp:feats.ark,feats.scp", bench.work)
    ours = Archive(run.out / "features/feats")
    gaps = np.concatenate(
        [np.abs(ours[key] - frames) for key, frames in Archive(bench.work / "feats").items()]
    )
    far = int((gaps > 0.01).sum())  # float32 rounding in either program
    yield Comparison(
        f"MFCC, {rate // 1000} kHz",
        Timing(seconds(wholes(run)), cpu),
        "compute-mfcc-feats",
        Timing(sum(utterance.duration for utterance in subset), peer),
        1.7 if rate == 8000 else 2,
        far <= 1e-5 * gaps.size and gaps.max() < 0.1,
        f"{far} of {gaps.size:,} values over 0.01 apart, at most {gaps.max():.3f}",
    )


def _distortion(frames: Floats, ends: Ints) -> float:
    return sum(len(part) * part.var(axis=0, dtype=np.float64).sum() for part in np.split(frames, ends[:-1]))


def segmentation(bench: Bench) -> Iterator[Comparison]:
    """ruptures has no longest segment, so where it goes past our second the optima may differ."""
    rows = bench.recordings(PAIR, {"train": bench.count(5600, 8), "test": 2}, 8000)
    run = bench.run("ogi_ts", rows, 1, cut_seconds=[], systems="swrlm")
    cpu, run = time_step(run, "segment", "train", "segments"), open_run(run.out)
    items = [item for item in wholes(run) if item.split == "train"]
    static = {item.id: speech_of(run).frames(item)[0].static for item in items[: bench.count(12)]}
    write_archive(bench.work / "static", static.items())
    peer, ours = time_command(*JOB, "kernel_cpd", bench.work, "450"), archive(run, "segments", "R10/ends")
    same = [
        np.isclose(_distortion(static[key], ends), _distortion(static[key], ours[key]), rtol=1e-7)
        for key, ends in Archive(bench.work / "ends").items()
        if np.diff(ends, prepend=0).max() <= 50
    ]
    outputs = f"same optimum in {sum(same)} of {len(same)}"
    if len(same) < len(static):
        outputs += f"; {len(static) - len(same)} more have a segment over 1 s"
    timings = Timing(seconds(items), cpu), Timing(seconds(items[: len(static)]), peer)
    yield Comparison("segmentation", timings[0], "ruptures KernelCPD", timings[1], 30, all(same), outputs)


def _export(
    run: Job, tokenizer: Tokenizer, grammar: Grammar | None, items: Sequence[Item], folder: Path
) -> Path:
    """A folder with Kaldi's model and graph, and the observations of `items`."""
    folder, inventory = folder / tokenizer.name, speech_of(run).parts.inventory(tokenizer)
    folder.mkdir(exist_ok=True)
    write_archive(folder / "feats", ((item.id, frames_of(run, item)) for item in items))
    kaldi.write_model(inventory, folder)
    kaldi.write_graph(len(inventory.names), grammar, folder, back_off=bool(grammar and grammar.phrases))
    return folder


def _decode(run: Job, decoder: Decoder, item: Item) -> Decoding:
    inventory = decoder.inventory
    return decoder.decode(inventory.state_scores(expand(frames_of(run, item), inventory.streams)))


def _against_exact_search(
    bench: Bench, run: Job, work: str, cpu: float, target: float, count: int, joint: bool = False
) -> Comparison:
    """Every tokenizer decodes every recording, so audio counts once for each."""
    parts, tokenizers, peer, same, total, gaps = (
        speech_of(run).parts,
        run.plan.scorers[0].tokenizers,
        0.0,
        0,
        0,
        [],
    )
    items = wholes(run)[:: max(len(wholes(run)) // count, 1)][:count]
    for column, tokenizer in enumerate(tokenizers):
        grammar = (
            Grammar(parts.ngram(tokenizer.lm_file("reference", tokenizer.language), tokenizer.num_units))
            if joint
            else None
        )
        folder = _export(run, tokenizer, grammar, items, bench.work)
        peer += time_kaldi(kaldi.decode_command(kaldi.EXACT), folder)
        decoder, decodings = Decoder(parts.inventory(tokenizer), grammar), kaldi.read_decodings(folder)
        for item in items:
            ours, theirs = (
                read_decodings(run, tokenizer, item, speech_of(run).pieces(item))[0],
                decodings[item.id],
            )
            if joint:  # the step keeps only the path's score
                ours = _decode(run, decoder, item)
                gaps.append(archive(run, "scores", "pswr-al")[item.id][column] - theirs.score / ours.ends[-1])
            gaps.append((ours.score - theirs.score) / ours.ends[-1])
            same += len(set(zip(ours.units, ours.ends)) & set(zip(theirs.units, theirs.ends)))
            total += len(theirs.units)
    return Comparison(
        work,
        Timing(len(tokenizers) * seconds(wholes(run)), cpu),
        f"{DECODER}, exact",
        Timing(len(tokenizers) * seconds(items), peer),
        target,
        same >= 0.999 * total and np.abs(gaps).max() < 1e-3,
        f"{same:,} of {total:,} units the same",
        np.mean([ceiling(parts.inventory(t), run.settings.frame_shift) for t in tokenizers]).item(),
    )


def decoding(bench: Bench, num_gaussians: int) -> Iterator[Comparison]:
    """50 units, with 9 Gaussians in 26 dimensions or 32 in 39."""
    small = num_gaussians == 9
    rows = bench.recordings(PAIR, {"train": 60, "test": bench.count(900 if small else 220)}, 8000)
    models = {"num_units": 50, "num_gaussians": num_gaussians, "frames_per_gaussian": 1, "viterbi_passes": 2}
    front = {"observations": "deltas" if small else "accelerations", "normalisation": "mean-variance"}
    run = bench.run(
        "ogi_ts", rows, 4, cut_seconds=[], systems="pswr-a,pswr-al", **models, **front, **KALDI_FRAMES
    )
    cpu, count = (
        time_step(run, "tokenize_speech", f"lang units phones {SETS}", "tokens"),
        bench.count(20 if small else 10),
    )
    name = f"loop, {num_gaussians} Gaussians"
    yield _against_exact_search(bench, open_run(run.out), name, cpu, 15 if small else 6, count)
    yield _training_pass(bench, open_run(run.out), num_gaussians, rounds=3 if small else 5)
    if small:
        cpu = _time_scoring(run)
        yield _against_exact_search(
            bench, open_run(run.out), "bigram, 9 Gaussians", cpu, 10, count, joint=True
        )


def _training_pass(bench: Bench, run: Job, num_gaussians: int, rounds: int) -> Comparison:
    """The transcripts are the loop's own decodings. Kaldi has its recipes' beam: 10 at a scale of 0.1."""
    tokenizer, items = run.plan.scorers[0].tokenizers[0], wholes(run)
    subset = items[: bench.count(200)]
    folder = _export(run, tokenizer, None, subset, bench.work)
    units = archive(run, "tokens", f"{tokenizer.name}/units")
    write_archive(folder / "all", ((item.id, frames_of(run, item)) for item in items))
    write_archive(folder / "transcripts", units.items())
    write_archive(folder / "text", ((item.id, units[item.id] + 1) for item in subset))
    save_arrays(folder / "units.npz", speech_of(run).parts.inventory(tokenizer))
    cpu = time_command(*JOB, "training_pass", folder, str(rounds))
    kaldi.run(
        "compile-train-graphs --read-disambig-syms=markers tree final.mdl L.fst ark:text.ark ark:graphs",
        folder,
    )
    peer = time_kaldi(
        "gmm-align-compiled --acoustic-scale=1 --transition-scale=1 --self-loop-scale=1 --beam=100"
        " final.mdl ark:graphs ark:feats.ark ark:ali\n"
        "gmm-acc-stats-ali final.mdl ark:feats.ark ark:ali accumulators",
        folder,
    )
    ours, theirs = Archive(folder / "lengths"), kaldi.read_lengths(folder)
    same = np.concatenate([ours[item.id].cumsum() == theirs[item.id].cumsum() for item in subset])
    counted = load_arrays(folder / "statistics.npz", Statistics).counts.sum()
    return Comparison(
        f"training pass, {num_gaussians} Gaussians",
        Timing(rounds * seconds(items), cpu),
        "gmm-align-compiled, gmm-acc-stats-ali",
        Timing(seconds(subset), peer),
        2,
        same.mean() >= 0.999 and np.isclose(counted, sum(lengths.sum() for lengths in ours.values())),
        f"{same.sum():,} of {len(same):,} boundaries the same",
    )


def phrases(bench: Bench, text: Path) -> Iterator[Comparison | str]:
    """A search error is a clip whose path scores below a wide beam's, which an open beam checks in turn.

    Kaldi's back-off arcs open paths that the model forbids, so this misses some of its errors.
    """
    training = (
        [str(bench.corpus / language / "clips" / row["path"]), language, language, "train", row["sentence"]]
        for language in PAIR
        for _, row in read_table(bench.corpus / language / "validated.tsv", ["path", "sentence"])[:100]
    )
    rows = chain(training, bench.recordings(PAIR, {"test": bench.count(200)}, 16000, seconds=5))
    settings = {f"texts.{language}": text / f"{language}.txt" for language in PAIR}
    run = bench.run(
        "eu_es_en", rows, 6, languages=",".join(PAIR), systems="pdphm-s", observations="accelerations",
        bandwidth="full", cut_seconds=[], dev_share=0, fit_on="train", **settings,
    )  # fmt: skip
    cpu, run = _time_scoring(run), open_run(run.out)
    parts, tokenizers = speech_of(run).parts, run.plan.phone_tokenizers
    items = [item for item in wholes(run) if item.split == "test"]
    items = items[: bench.count(30)]
    exact, our_errors = {}, 0
    for tokenizer in tokenizers:
        inventory, spellings = (
            parts.inventory(tokenizer),
            parts.json(f"phonotactics/{tokenizer.name}/segments.json"),
        )
        ngram = parts.ngram(
            f"phonotactics/{tokenizer.name}/segments.npz", len(inventory.names) + len(spellings)
        )
        pruned, wide, unpruned = (
            np.array([_decode(run, decoder, item).score for item in some])
            for beam, some in (
                (run.settings.beam, items),
                (WIDE_BEAM, items),
                (np.inf, items[: bench.count(2, 1)]),
            )
            for decoder in [Decoder(inventory, Grammar(ngram, spellings, scores_first=True, beam=beam))]
        )
        grammar = Grammar(ngram, spellings, scores_first=True)
        exact[_export(run, tokenizer, grammar, items, bench.work)] = wide - 0.05
        our_errors += int((pruned < wide - 0.05).sum())
        agreed = np.sum(np.array([pruned, wide])[:, : len(unpruned)] > unpruned - 1e-6, axis=1)
        yield (
            f"{tokenizer.language}: {len(spellings)} segments, {len(ngram.unit):,} n-grams; of {len(unpruned)} clips,"
            f" the default beam finds the exact path in {agreed[0]} and the wide one in {agreed[1]}"
        )
    beam, peer, errors = _matching_beam(exact, [item.id for item in items], our_errors)
    yield Comparison(
        "5-gram over segments",
        Timing(len(tokenizers) * seconds(wholes(run)), cpu),
        f"{DECODER}, beam {beam}",
        Timing(len(tokenizers) * seconds(items), peer),
        2,
        our_errors <= errors,
        f"search errors in {len(tokenizers) * len(items)} clips: {our_errors}, Kaldi {errors}",
        np.mean([ceiling(parts.inventory(t), run.settings.frame_shift) for t in tokenizers]).item(),
    )


def _matching_beam(exact: dict[Path, Floats], keys: list[str], our_errors: int) -> tuple[int, float, int]:
    """Kaldi's beam, CPU seconds and errors at the widest of three at which it makes no fewer errors than we do."""
    tried: list[tuple[int, float, int]] = []
    for beam in (20, 30, 40):
        cpu, errors = 0.0, 0
        for folder, needed in exact.items():
            cpu += time_kaldi(kaldi.decode_command(beam), folder)
            scores = kaldi.read_scores(folder)
            errors += sum(scores.get(key, -np.inf) < least for key, least in zip(keys, needed))
        if errors >= our_errors or not tried:
            tried.append((beam, cpu, errors))
        if errors <= our_errors:
            break
    return tried[-1]


def experiment(bench: Bench) -> Iterator[Comparison]:
    """The size of the thesis's chapters 4 and 5, against Kaldi's decoding alone."""
    rows = bench.recordings(SIX, {"train": bench.count(622, 24), "test": bench.count(120, 6)}, 8000)
    bench.run("ogi_ts", rows, 0, num_units=50, num_gaussians=6, systems="subword,subword-gc-md,fusion")
    cpu = time_command(*bench.run_sh("--stage", "1"))
    name = "thesis-size experiment, stages 1 to 10"
    yield replace(_against_exact_search(bench, open_run(bench.exp), name, cpu, 2, bench.count(12)), ceiling=0)
