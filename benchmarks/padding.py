"""Compares converted networks with the same int8 Whisper on its full 30 s of padding."""

import argparse
from collections import deque
from pathlib import Path

import numpy as np

from benchmarks.fit_tiers import cuts, wild
from benchmarks.window_outputs import clip_windows
from sublid.encoder.cache import cached_network
from sublid.encoder.checkpoint import read_checkpoint
from sublid.encoder.encoder import Encoder
from sublid.encoder.mel import levelled_log_mel, with_silence
from sublid.encoder.origin import fetch, find_origin
from sublid.encoder.whisper import WhisperGraph
from sublid.errors import reported


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with tasks/wild.tsv")
    parser.add_argument("checkpoint")
    parser.add_argument("count", type=int, help="how many clips; 3 s of each is used")
    parser.add_argument("others", type=Path, nargs="*", help="more network files of the same checkpoint")
    arguments = parser.parse_args()
    clips = cuts(wild(arguments.shared), 3)
    clips = clips[:: len(clips) // arguments.count][: arguments.count]
    heard = [(samples, windows[0]) for samples, windows in map(clip_windows, clips)]

    checkpoint = read_checkpoint(fetch(find_origin(arguments.checkpoint))[0])
    whisper = WhisperGraph(checkpoint, None, quantize=True)
    mels = [levelled_log_mel(samples, window.frames, whisper.num_mels) for samples, window in heard]
    (last,) = deque(whisper.walk([with_silence(mel, 2 * whisper.num_positions) for mel in mels]), maxlen=1)
    original = np.array([values[0] for values in last])
    truth = [list(checkpoint.language_tokens).index(clip.language) for clip in clips]
    print(f"{arguments.checkpoint}, padded: {np.sum(original.argmax(axis=1) == truth)} of {len(clips)} right")
    for path in [cached_network(arguments.checkpoint), *arguments.others]:
        encoder = Encoder(path)
        found = np.array([encoder.encode_window(*window)[-len(encoder.languages) :] for window in heard])
        print(
            f"{path.name}: {np.sum(found.argmax(axis=1) == truth)} right, "
            f"{np.sum(found.argmax(axis=1) == original.argmax(axis=1))} the same, "
            f"{np.exp(np.minimum(found, original)).sum(axis=1).mean():.0%} of the posterior shared"
        )


if __name__ == "__main__":
    with reported():
        main()
