"""The peers on a task's five folds: Whisper's own language detection, and Kaldi's i-vectors.

`whisper` also times `sublid identify` on the same files, with the first fold's model from accuracy.py.
With --unseen it takes only that fold's clips, since a model is surer, and so quicker, on those that it learnt from.
Run it as `python -m benchmarks.peers`.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import kaldi
from benchmarks.timing import time_command, timed_output
from benchmarks.whisper_peer import whisper_command
from sublid.errors import reported
from sublid.io.archive import Archive
from sublid.io.audio import Source, stream_audio
from sublid.io.tables import read_table
from sublid.telemetry import switch_off_telemetry

Rows = list[dict[str, str]]

_FEATURES = """
compute-mfcc-feats --sample-frequency=8000 --frame-length=20 --high-freq=3700 --num-ceps=7 scp:wav.scp ark:mfcc
compute-vad --vad-energy-threshold=5.5 --vad-energy-mean-scale=0.5 ark:mfcc ark:vad
apply-cmvn-sliding --norm-vars=false --center=true --cmn-window=300 ark:mfcc ark:centred
add-deltas-sdc ark:centred ark:sdc
select-voiced-frames ark:sdc ark:vad ark,scp:all.ark,all.scp
"""
_TRAINING = """
gmm-global-init-from-feats --num-gauss=64 --num-gauss-init=32 --num-iters=10 --num-threads=1 scp:train.scp diagonal
gmm-global-get-post --n=10 --min-post=0.025 diagonal scp:all.scp ark,scp:posteriors.ark,posteriors.scp
gmm-global-to-fgmm diagonal full
ivector-extractor-init --ivector-dim=100 --use-weights=false full extractor
"""
_ITERATION = """
ivector-extractor-acc-stats extractor scp:train.scp scp:posteriors.scp sums
ivector-extractor-est extractor sums extractor
"""
_EXTRACTION = "ivector-extract extractor scp:all.scp scp:posteriors.scp ark,scp:vectors.ark,vectors.scp"


def whisper(rows: Rows, model: Path, folder: Path) -> None:
    truth, paths = [row["language"].partition("-")[0] for row in rows], [row["path"] for row in rows]
    theirs = whisper_command("base", folder, set(truth))
    ours = [sys.executable, "-m", "sublid.cli", "identify", "--model", str(model), "--nj", "1"]
    (answers, their_seconds), our_seconds = timed_output(*theirs, *paths), time_command(*ours, *paths)
    accuracy = np.mean(np.array([line.split("\t")[1] for line in answers.splitlines()]) == truth)
    print(f"faster-whisper base, int8: {accuracy:.1%} of {len(rows)} clips in {their_seconds:.1f} s of CPU")
    print(f"sublid identify: {our_seconds:.1f} s of CPU, {their_seconds / our_seconds:.1f} times as fast")
    clip = min(paths[:50], key=lambda path: abs(soundfile.info(path).duration - 5))
    for name, command in (("faster-whisper", theirs), ("sublid", ours)):
        runs = [(time.monotonic(), time_command(*command, clip), time.monotonic()) for _ in range(3)]
        cpu, wall = (
            statistics.median(times) for times in zip(*((used, end - start) for start, used, end in runs))
        )
        print(f"{name}, one 5 s file from a cold process: {cpu:.2f} s of CPU, {wall:.2f} s in all")


def ivectors(rows: Rows, folder: Path) -> None:
    """Shifted deltas, 64 Gaussians, 100 dimensions and logistic regression."""
    from sklearn.linear_model import LogisticRegression

    keys = [f"{number:05d}" for number in range(len(rows))]
    for key, row in zip(keys, rows):
        soundfile.write(
            folder / f"{key}.wav", np.concatenate(list(stream_audio(Source(row["path"]), 8000))), 8000
        )
    (folder / "wav.scp").write_text("".join(f"{key} {key}.wav\n" for key in keys))
    for command in _FEATURES.strip().splitlines():
        kaldi.run(command, folder)
    lines = (folder / "all.scp").read_text().splitlines(keepends=True)
    labels, folds = (np.array([rows[int(line[:5])][name] for line in lines]) for name in ("language", "fold"))
    right = 0
    for fold in np.unique(folds):
        train = folds != fold
        (folder / "train.scp").write_text("".join(line for line, used in zip(lines, train) if used))
        for command in filter(None, (_TRAINING + 4 * _ITERATION + _EXTRACTION).splitlines()):
            kaldi.run(command, folder)
        vectors = np.array(list(Archive(folder / "vectors").values()))
        vectors -= vectors[train].mean(axis=0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        classifier = LogisticRegression(C=3, class_weight="balanced").fit(vectors[train], labels[train])
        right += (classifier.predict(vectors[~train]) == labels[~train]).sum()
    print(f"Kaldi i-vectors: {right / len(rows):.1%} of {len(rows)} clips")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=("whisper", "ivectors"))
    parser.add_argument("task", type=Path, help="a manifest with a fold column")
    parser.add_argument("--model", type=Path, help="default: exp/accuracy-TASK-0/model")
    parser.add_argument("--unseen", action="store_true")
    arguments = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    switch_off_telemetry()  # the peers' processes inherit this
    table = read_table(arguments.task, ("path", "language", "fold"))
    rows = [row | {"path": str((arguments.task.parent / row["path"]).resolve())} for _, row in table]
    with tempfile.TemporaryDirectory() as folder:
        if arguments.peer == "whisper":
            model = arguments.model or Path("exp", f"accuracy-{arguments.task.stem}-0", "model")
            whisper(
                [row for row in rows if row["fold"] == "0" or not arguments.unseen],
                model.absolute(),
                Path(folder),
            )
        else:
            ivectors(rows, Path(folder))


if __name__ == "__main__":
    with reported():
        main()
