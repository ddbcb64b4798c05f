"""Music, other sounds and acted speech from Debian's packages, which are fetched on first use.

No package is both fitted on and tested on.
"""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import soundfile
import soxr

from sublid.arrays import Floats
from sublid.corpus.ids import chance

RATE = 16000
_AUDIO = re.compile(r"\.(ogg|oga|wav|mp3|flac|opus|gsm)$")

# By package, a pattern for the paths of its files.
FITTED_MUSIC = {
    **dict.fromkeys(["asc-music", "drascula-music", "planetblupi-music-ogg", "singularity-music"], ""),
    **dict.fromkeys(["colobot-common-sounds", "flare-game", "hyperrogue-music", "supertux-data"], "/music/"),
    **dict.fromkeys(["marsshooter-data", "wesnoth-1.16-music", "widelands-data"], "/music/"),
}
FITTED_SOUNDS = {
    **dict.fromkeys(["caveexpress-data", "colobot-common-sounds", "endless-sky-data"], "/sounds/"),
    **dict.fromkeys(["minetest-data", "supertux-data", "wesnoth-1.16-data"], "/sounds/"),
    **dict.fromkeys(["lmms-common", "sonic-pi-samples"], "/samples/(?!waveforms|shapes)"),
    "flare-game": "/soundfx/(?!npcs|no_mana)",
    "hyperrogue-music": "/sounds/(?!.*(prince|cultist|vizier|gardener|necromanc|credits))",
    "tuxpaint-stamps-default": "/stamps/(?!symbols|.*(_desc|dreydl|roll-call|apollo|santa|xing|uturn))",
    "widelands-data": "/sound/(?!.*(tavern|empire|barbarians|atlanteans|message|lobby|military))",
}
FITTED_SPEECH = {
    **dict.fromkeys(["fillets-ng-data-cs", "fillets-ng-data-nl", "ktuberling-data"], ""),
    **dict.fromkeys(["asterisk-prompt-es-co", "asterisk-prompt-fr-armelle"], "/(es|fr)/(?!beep|.*tone)"),
    "tuxpaint-stamps-default": "_desc",
}
HOLD_MUSIC = {"asterisk-moh-opsound-wav": ""}
TESTED_MUSIC = {
    **HOLD_MUSIC,
    **dict.fromkeys(["extremetuxracer-data", "lincity-ng-data", "xmoto-data"], "/[Mm]usics?/"),
    "frozen-bubble-data": "zik",
    "scratch": "/Music Loops/",
}
TESTED_SOUNDS = {
    "laughter, coughs and cries": {"scratch": "/Human/(?!Party)"},
    "animals": {"scratch": "/Animal/"},
    "effects and instruments": {
        "scratch": "/(Effects|Electronic|Instruments|Percussion)/",
        "extremetuxracer-data": "/sounds/",
        **dict.fromkeys(["deepin-sound-theme", "oxygen-sounds"], ""),
    },
}


def files_of(packages: Mapping[str, str], folder: Path, most: int | None = None) -> list[Path]:
    """At most `most` of each package, in a seeded order."""
    paths = []
    for package, pattern in packages.items():
        if not (folder / package).exists():
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch, check=True)
                subprocess.run(["dpkg-deb", "-x", *Path(scratch).glob("*.deb"), folder / package], check=True)
        found = (path for path in (folder / package).rglob("*") if path.is_file() and not path.is_symlink())
        own = {f"/{path.relative_to(folder / package)}": path for path in found}
        names = [name for name in own if _AUDIO.search(name) and re.search(pattern, name)]
        paths += [own[name] for name in sorted(names, key=chance)[:most]]
    return paths


def excerpts(path: Path, seconds: float, count: int = 1) -> Iterator[Floats]:
    """Up to `count` evenly spread, separate parts of a file, as mono at 16 kHz. A short file is one part."""
    try:
        sound = soundfile.SoundFile(path)
    except soundfile.LibsndfileError:
        return
    with sound:
        length = round(seconds * sound.samplerate)
        count = max(min(count, sound.frames // length), 1)
        for number in range(count):
            start = round((number + 0.5) * sound.frames / count) - length // 2
            if start > 0 and sound.seekable():
                sound.seek(start)
            samples = sound.read(min(length, sound.frames), "float32", always_2d=True).mean(axis=1)
            if len(samples) > sound.samplerate // 10 and samples.any():
                yield soxr.resample(samples, sound.samplerate, RATE)


def noise(slope: float, length: int, rng: np.random.Generator) -> Floats:
    """Unit variance, with a power that falls as frequency ** -slope: 0 is white and 1 is pink."""
    spectrum = np.fft.rfft(rng.normal(size=length))
    samples = np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** (slope / 2), length)
    return (samples / samples.std()).astype(np.float32)
