"""The work of listing and splitting, counted in calls and not in seconds."""

import cProfile
import gc
import pstats
import subprocess

from conftest import ROOT
from mock_corpora import language_folders, noise

from sublid.corpus.datadir import read_data_dir, write_data_dir
from sublid.corpus.listing import list_corpus, watched_paths
from sublid.corpus.readers import READERS
from sublid.corpus.splits import split_by_speaker


def listed(corpus, work):
    return list_corpus(corpus=corpus, readers=READERS, scripts=ROOT / "local", out_dir=work / "read")


def manifest(work, size):
    rows = "".join(f"s{n // 20}/{n}.wav,l{n // 20 % 5},s{n // 20}\n" for n in range(size))
    (work / "m.csv").write_text("path,language,speaker\n" + rows)
    return work / "m.csv"


def calls_for(work, size):
    """All the calls, and those to pathlib, which is slow."""
    corpus = manifest(work, size)
    with cProfile.Profile() as profile:
        utterances = listed(corpus, work)
        write_data_dir(work / "all", utterances, root=work / "all")
        watched_paths(corpus, utterances)
        split_by_speaker(read_data_dir(work / "all"), 0.2, 0.2, seed=0)
    counts = [(file, count) for (file, *_), (_, count, *_) in pstats.Stats(profile).stats.items()]
    return sum(count for _, count in counts), sum(count for file, count in counts if "pathlib" in file)


def test_the_work_for_a_row_does_not_grow_with_the_corpus(tmp_path):
    _, small, medium, large = (calls_for(tmp_path, size) for size in (500, 500, 1000, 4000))
    assert (large[0] - medium[0]) / 3000 < 1.05 * (medium[0] - small[0]) / 500
    assert (large[1] - medium[1]) / 3000 < 10


def test_the_collector_does_not_go_through_the_rows_again(tmp_path):
    corpus, generations, thresholds = manifest(tmp_path, 20_000), [], gc.get_threshold()
    gc.callbacks.append(lambda phase, info: generations.append(info["generation"] * (phase == "start")))
    try:
        listed(corpus, tmp_path)
    finally:
        gc.callbacks.pop()
    assert sum(map(bool, generations)) <= 2 and gc.get_threshold() == thresholds


def test_trying_the_shipped_readers_starts_no_process(tmp_path, monkeypatch):
    monkeypatch.delattr(subprocess, "run")
    assert len(listed(language_folders(tmp_path / "corpus", noise), tmp_path)) == 16
