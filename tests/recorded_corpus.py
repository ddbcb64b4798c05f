"""Builds a recorded corpus by playing real Common Voice clips through `sublid record`.

As a script: recorded_corpus.py COMMON_VOICE OUT_DIR
"""

import argparse
import csv
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile

from sublid.io.audio import Source, stream_audio
from sublid.recording import command

RATE = 16000
PROMPTS = [
    ("personal", "personal", "native"),
    ("passage", "read", "native"),
    ("passage-en", "read", "en"),
    ("picture", "free", "native"),
]
PROTOCOL = "".join(
    f'[[prompt]]\nid = "{name}"\nkind = "{kind}"\nlanguage = "{language}"\n'
    f'seconds = 60\ntext = "Say {name}."\n'
    for name, kind, language in PROMPTS
)


def record(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args(map(str, arguments)))


def clips_by_voice(folder):
    """One locale's clips, as a list for each voice."""
    voices = defaultdict(list)
    with (folder / "validated.tsv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
            voices[row["client_id"]].append(folder / "clips" / row["path"])
    return list(voices.values())


def load_clip(path):
    samples = np.concatenate(list(stream_audio(Source(str(path)), RATE)))
    return samples * (0.5 / np.abs(samples).max())


def pause(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def with_noise(pieces, seed=0, noise=0.003):
    """The pieces joined, with white noise, on the 16-bit grid so that a WAV file holds them exactly."""
    samples = np.concatenate(pieces)
    samples = samples + np.random.default_rng(seed).normal(0, noise, len(samples))
    return (np.rint(samples * 32768).clip(-32768, 32767) / 32768).astype(np.float32)


def build_recorded_corpus(common_voice, out_dir, languages=("eu", "es", "de"), speakers=6, clips=3):
    """Records `speakers` sittings a language, with `clips` clips an answer, and returns `out_dir`.

    Common Voice has few clips a voice, so a sitting strings several voices together; no voice is in two.
    """
    pools = {name: iter(clips_by_voice(common_voice / name)) for name in {*languages, "en"}}

    def answer(language, count):
        paths = []
        while len(paths) < count:
            paths += next(pools[language])
        return [piece for path in paths[:count] for piece in (load_clip(path), pause(1.0))]

    with tempfile.TemporaryDirectory() as scratch:
        protocol, sitting = Path(scratch, "protocol.toml"), Path(scratch, "sitting.wav")
        protocol.write_text(PROTOCOL)
        for seed, native in enumerate(languages * speakers):
            pieces = [pause(3.5)]
            for _, kind, language in PROMPTS:
                pieces += (
                    answer(native, 1 if kind == "personal" else clips)
                    if language == "native"
                    else answer("en", 2)
                )
                pieces.append(pause(10))
            soundfile.write(sitting, with_noise(pieces, seed), RATE)
            assert (
                record("--corpus", out_dir, "--language", native, "--protocol", protocol, "--input", sitting)
                == 0
            )
    return out_dir


if __name__ == "__main__":
    build_recorded_corpus(Path(sys.argv[1]), Path(sys.argv[2]))
