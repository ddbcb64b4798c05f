"""Small trees in the layouts of the corpora that local/ reads.

Each builder takes `speak(language, speaker, number, sample_rate) -> Clip`, where `speaker` counts from 0
within a language and `number` is the clip's, and returns the corpus's path.
"""

import unicodedata
import zlib
from itertools import product
from typing import NamedTuple

import numpy as np
import soundfile

OGI_FOLDERS = {
    "en": "english",
    "de": "german",
    "hi": "hindi",
    "ja": "japanese",
    "zh": "mandarin",
    "es": "spanish",
}
OPENSLR_PREFIXES = {"eu": "euf", "es": "com", "en": "ngf"}


class Clip(NamedTuple):
    """Samples in [-1, 1], and (start, end, label) in seconds with "sil" for non-speech."""

    samples: np.ndarray
    text: str = ""
    phones: tuple = ()


def noise(language, speaker, number, sample_rate):
    """A `speak` that gives every clip its own 0.3 s of noise, and the same words and labels."""
    rng = np.random.default_rng(zlib.crc32(f"{language} {speaker} {number}".encode()))
    phones = ((0.0, 0.06, "sil"), (0.06, 0.18, "A"), (0.18, 0.3, "&"))
    return Clip(rng.uniform(-0.3, 0.3, round(0.3 * sample_rate)), "el niño está aquí", phones)


def write_audio(path, samples, sample_rate, kind="WAV", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, sample_rate, format=kind, **options)
    return path


def write_text(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding=encoding) as file:
        file.write(text)


def language_folders(root, speak, languages=("en", "es"), speakers=4, clips=2):
    for language, speaker, number in product(languages, range(speakers), range(clips)):
        path = root / language / f"{language}{speaker}" / f"{number}.wav"
        write_audio(path, speak(language, speaker, number, 16000).samples, 16000)
    return root


def common_voice(root, speak, languages=("eu", "es", "en"), speakers=4, clips=2):
    for language in languages:
        table = root / language / "validated.tsv"
        write_text(table, "client_id\tpath\tsentence_id\tsentence\tup_votes\n")
        for speaker, number in product(range(speakers), range(clips)):
            clip, name = (
                speak(language, speaker, number, 48000),
                f"common_voice_{language}_{speaker}_{number}.mp3",
            )
            write_audio(root / language / "clips" / name, clip.samples, 48000, "MP3")
            write_text(table, f"{language}{speaker}\t{name}\t{number}\t{clip.text}\t2\n")
    return root


def ogi_1994(root, speak, languages=tuple(OGI_FOLDERS), calls=4):
    """LDC94S17, without labels. Its SPHERE files are not compressed here."""
    for language, speaker in product(languages, range(calls)):
        name, call = OGI_FOLDERS[language], 7 + speaker
        folder = root / "calls" / name / f"{call // 10:02d}"
        samples = speak(language, speaker, 0, 8000).samples
        write_audio(folder / f"{name[:2]}{call:03d}stb.wav", samples, 8000, "NIST")
        write_audio(folder / f"{name[:2]}{call:03d}sta.wav", samples[:900], 8000, "NIST")
    return root


def ogi_2006(root, speak, languages=tuple(OGI_FOLDERS), calls=4, labelled=tuple(OGI_FOLDERS)):
    """LDC2006S35, with phone labels in the `labelled` languages, in frames of 1 ms and of 3 ms."""
    for language, speaker in product(languages, range(calls)):
        name, call = OGI_FOLDERS[language], 7 + speaker
        stem = f"{name}/{call // 10}/{name[:2].upper()}call-{call}-G.story-bt"
        clip = speak(language, speaker, 0, 8000)
        write_audio(root / "speech" / f"{stem}.wav", clip.samples, 8000)
        write_audio(root / "speech" / f"{stem[:-2]}at.wav", clip.samples[:900], 8000)
        if language in labelled:
            frame_ms = 3.0 if call % 2 else 1.0
            lines = [f"MillisecondsPerFrame: {frame_ms}", "END OF HEADER"]
            for start, end, label in clip.phones:
                first, last = round(1000 * start / frame_ms), round(1000 * end / frame_ms)
                lines.append(f"{first} {last} {'.pau' if label == 'sil' else label}")
            write_text(
                root / "labels" / f"{stem.lower().replace('-g.', '-X.')}.ptlola", "\n".join(lines) + "\n"
            )
    return root


def timit(root, speak, speakers=4, clips=2, case=str.upper):
    """The last speaker is in TEST."""
    for speaker, number in product(range(speakers), range(clips + 1)):
        sentence = "sa1" if number == clips else f"sx{number + 1}"
        stem = f"{'test' if speaker == speakers - 1 else 'train'}/dr1/fab{speaker}/{sentence}"
        clip = speak("en", speaker, number, 16000)
        write_audio(root / case(f"{stem}.wav"), clip.samples, 16000, "NIST")
        write_text(root / case(f"{stem}.txt"), f"0 {len(clip.samples)} {clip.text}\n")
        for start, end, label in clip.phones:
            line = f"{round(16000 * start)} {round(16000 * end)} {'h#' if label == 'sil' else label}\n"
            write_text(root / case(f"{stem}.phn"), line)
    return root


def wsj(root, speak, speakers=4, clips=2):
    """The last speaker is in a test set, and transcripts are on another disc than the audio."""
    for speaker, number in product(range(speakers), range(clips)):
        part = "si_et_h1" if speaker == speakers - 1 else "si_tr_s"
        key, clip = f"4{speaker:02x}c02{number + 1:02x}", speak("en", speaker, number, 16000)
        for microphone in ("wv1", "wv2"):
            write_audio(
                root / f"13-1.1/wsj1/{part}/{key[:3]}/{key}.{microphone}", clip.samples, 16000, "NIST"
            )
        line = f"[lip_smack] {clip.text} ({key})\n".encode("latin-1", "replace").decode("latin-1")
        write_text(root / f"13-34.1/wsj1/trans/{part}/{key[:3]}/{key[:6]}00.dot", line, "latin-1")
    return root


def albayzin(root, speak, speakers=4, clips=2):
    """The last speaker is in SUB_PRUE."""
    for speaker, number in product(range(speakers), range(clips)):
        part = "SUB_PRUE" if speaker == speakers - 1 else "SUB_APRE"
        path = root / "CF" / part / f"A{speaker}" / f"A{speaker}FA{number:04d}.SES"
        clip = speak("es", speaker, number, 16000)
        write_audio(path, clip.samples, 16000, "RAW", subtype="PCM_16", endian="LITTLE")
        text = clip.text.replace("ñ", "~n")
        for vowel in "áéíóú":
            text = text.replace(vowel, "'" + unicodedata.normalize("NFD", vowel)[0])
        first, _, rest = text.partition(" ")
        lines = f"SAM: 16000\nLBR: 0, {len(clip.samples)}, 0, -9000, 9000, {first}\nEXT: {rest}\nELF:\n"
        write_text(path.with_suffix(".SEO"), lines, "latin-1")
    return root


def openslr(root, speak, languages=tuple(OPENSLR_PREFIXES), speakers=4, clips=2):
    for (place, language), speaker, number in product(enumerate(languages), range(speakers), range(clips)):
        key, clip = (
            f"{OPENSLR_PREFIXES[language]}_{speaker:05d}_{number:011d}",
            speak(language, speaker, number, 48000),
        )
        write_audio(root / f"slr{place}" / f"{key}.wav", clip.samples, 48000)
        write_text(root / f"slr{place}" / "line_index.tsv", f"{key}\t{clip.text}\n")
    return root


def tune(seconds, rate, seed):
    """Synthetic music: plucked chords of a pentatonic scale."""
    rng, time = np.random.default_rng(seed), np.arange(rate // 2) / rate
    harmonics = np.arange(1, 7)

    def note(step):
        hertz = 131 * 2 ** (step // 5 + (0, 2, 4, 7, 9)[step % 5] / 12)
        return np.sin(2 * np.pi * hertz * np.outer(time, harmonics)) @ (1 / harmonics) * np.exp(-5 * time)

    chords = [sum(map(note, rng.choice(12, 3, replace=False))) for _ in range(2 * seconds)]
    return (0.08 * np.concatenate(chords) + 0.001 * rng.standard_normal(seconds * rate)).astype(np.float32)
