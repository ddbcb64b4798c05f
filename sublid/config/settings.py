"""Every recipe key, with its default, its limits and the first stage that it affects."""

import difflib
import tomllib
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from sublid.config.sbatch import user_options
from sublid.corpus.readers import GENERAL_READERS
from sublid.errors import SublidError
from sublid.frontends import FRONTENDS


def _key(stage: int, default: Any, about: str, limits: tuple[Any, ...] = (), path: bool = False) -> Any:
    """`limits` is the lowest and highest number, or the words allowed. `path` marks file names."""
    metadata = {"stage": stage, "about": about, "limits": limits, "path": path}
    return field(default_factory=dict if default == {} else lambda: default, metadata=metadata)


Words = tuple[str, ...]
Numbers = tuple[float, ...]
Counts = tuple[int, ...]
Table = dict[str, str]
_SMOOTHINGS = ("witten-bell", "kneser-ney", "k-tss")
_OBSERVATIONS = ("static", "deltas", "accelerations", "four-streams", "shifted-deltas")


@dataclass(frozen=True)
class Settings:
    """The settings of a run. A recipe file holds those that differ from these defaults."""

    # fmt: off
    readers: Words = _key(0, GENERAL_READERS, "scripts in `local/` (or paths of scripts) tried on the corpus, in order")
    reader_options: Table = _key(0, {}, "options of the corpus's reader")
    train_corpora: Table = _key(0, {}, "a separate training corpus for a language", path=True)
    languages: Words = _key(0, (), "the languages to identify; empty takes all")
    outside_languages: Words = _key(0, (), "languages that train a tokenizer and are not identified")
    max_hours: float = _key(0, 0.0, "the most hours to take of each language; 0 takes all", (0, 1e6))
    max_clips: int = _key(0, 0, "the most clips to take of each speaker; 0 takes all", (0, 10**9))
    dev_share: float = _key(0, 0.2, "share of the non-test speech held out as `dev`", (0, 0.9))
    test_share: float = _key(0, 0.2, "share of the speech held out as `test`", (0.01, 0.9))
    seed: int = _key(0, 0, "seed of the split and of all training", (0, 2**31))
    allow_pipes: bool = _key(0, False, "run the shell commands in a `wav.scp`")
    lexicons: Table = _key(0, {}, "a language's lexicon, used in place of espeak-ng", path=True)
    voices: Table = _key(0, {}, "a language's espeak-ng voice, where its label does not name one")
    phone_maps: Table = _key(0, {}, "a language's file of phones to merge", path=True)
    texts: Table = _key(0, {}, "a language's extra text for its phonotactic model", path=True)

    frontend: str = _key(1, "mfcc", "what turns audio into frames", tuple(FRONTENDS))
    bandwidth: str = _key(1, "auto", "`telephone` filters all audio to 300-3400 Hz; `auto` does so when any language is narrow-band", ("auto", "full", "telephone"))
    encoder: str = _key(1, "base+small", "the encoder's size, hub name or folder; after `+`, a larger one for speech that the first is unsure of")
    encoder_dimensions: int = _key(1, 40, "principal components kept of the encoder's frames", (2, 256))
    ready_made: str = _key(1, "balanced", "the ready-made model that the front end `ready-made` starts from", ("fast", "balanced", "best"))
    sample_rate: int = _key(1, 8000, "MFCC: sample rate in Hz", (8000, 48000))
    frame_length: float = _key(1, 0.025, "MFCC: window in seconds", (0.005, 0.1))
    frame_shift: float = _key(1, 0.01, "MFCC: shift in seconds", (0.005, 0.05))
    window: str = _key(1, "povey", "MFCC: window shape", ("povey", "hamming"))
    preemphasis: float = _key(1, 0.97, "MFCC: pre-emphasis coefficient", (0, 1))
    num_mel_bins: int = _key(1, 23, "MFCC: mel filters", (8, 80))
    num_cepstra: int = _key(1, 12, "MFCC: cepstra, besides the energy", (6, 39))
    lifter: float = _key(1, 22.0, "MFCC: cepstral lifter; 0 is none", (0, 100))
    speech_detection: bool = _key(1, True, "MFCC: keep only speech frames")
    cut_seconds: Numbers = _key(1, (1.0, 2.0, 4.0), "lengths of the test cuts", (0.2, 60))
    crop_seconds: Numbers = _key(1, (2.0,), "lengths of the random crops that back ends also train on", (0.5, 60))
    telephone_share: float = _key(1, 0.5, "encoder: share of the crops that pass through a simulated telephone line", (0, 1))
    degraded_copies: int = _key(1, 1, "encoder: extra training copies, each through a random room, microphone, noise and codec", (0, 10))
    speeds: Numbers = _key(1, (0.9, 1.1), "MFCC: speed factors of extra training copies", (0.5, 2))

    normalisation: str = _key(2, "mean-variance", "MFCC: what is removed from each piece's frames", ("none", "mean", "mean-variance"))
    observations: str = _key(2, "shifted-deltas", "MFCC: what the HMMs see", _OBSERVATIONS)
    segment_rate: float = _key(2, 10.0, "R, the number of segments per second", (0.5, 50))
    channel_rates: Numbers = _key(2, (), "P-SWRLM's channels across R; empty is `segment_rate`", (0.5, 50))
    num_units: int = _key(3, 50, "L, the number of units in an inventory", (2, 1000))
    channel_sizes: Counts = _key(3, (), "P-SWRLM's channels across L; empty is `num_units`", (2, 1000))
    channel_languages: Words = _key(3, (), "tokenizer languages of `p-swrlm` and `p-prlm`; empty is every one available")
    tokenizer_language: str = _key(3, "", "tokenizer language of `swrlm` and `prlm`; empty pools all languages (`prlm`: the first transcribed)")
    systems: Words = _key(3, ("auto",), "the systems to build")

    num_gaussians: int = _key(4, 8, "Gaussians in each state of a sub-word unit", (1, 256))
    phone_gaussians: int = _key(4, 4, "Gaussians in each state and stream of a phone", (1, 256))
    frames_per_gaussian: int = _key(4, 20, "a state gets no more Gaussians than its frames divided by this", (1, 10**6))
    viterbi_passes: int = _key(4, 3, "Viterbi passes at each mixture size", (0, 100))
    baum_welch_passes: int = _key(4, 2, "Baum-Welch passes at the full size", (0, 100))
    flat_start_passes: int = _key(4, 10, "alignment passes of phones before mixtures are split", (1, 100))
    phone_penalty: float = _key(4, 10.0, "cost of a phone in free decoding", (0, 1000))
    variance_floor: float = _key(4, 0.01, "the smallest variance, as a share of the global one", (1e-6, 1))
    write_ctm: bool = _key(5, False, "also write the decoded units as CTM")

    lm_order: int = _key(6, 2, "n of the thesis's n-grams", (1, 7))
    lm_smoothing: str = _key(6, "witten-bell", "smoothing of the thesis's n-grams", _SMOOTHINGS)
    phonotactic_order: int = _key(6, 3, "k of the paper's phonotactic models", (1, 7))
    phonotactic_smoothing: str = _key(6, "k-tss", "smoothing of the paper's phonotactic models", _SMOOTHINGS)
    segment_length: int = _key(6, 5, "the most phones (or units) that a segment may have", (2, 7))
    segment_candidates: int = _key(6, 500, "segment candidates to start from", (1, 10**4))
    segment_min_count: int = _key(6, 5, "how often a candidate must occur", (1, 10**9))
    segment_thresholds: Table = _key(6, {}, "a language's fixed count threshold, in place of `segment_candidates` and `segment_min_count`")
    selected_share: float = _key(6, 0.5, "share of the units that `swrlm-selected` keeps", (0.01, 1))

    lm_weight: float = _key(7, 1.0, "weight of the n-gram in joint decoding", (0, 100))
    insertion_penalty: float = _key(7, 0.0, "cost of a unit in joint decoding", (-100, 100))
    beam: float = _key(7, 200.0, "beam of the searches with segments or with n-grams longer than bigrams; `inf` is exact", (1, float("inf")))
    joint_bigram: str = _key(7, "decoded", "whose n-gram scores the joint path in `pswr-lj` and `ppr-lj`", ("decoded", "reference"))
    normaliser: str = _key(7, "shared", "the phone loops that stand for P(O) in `pdphm` and `pdphm-s`: all languages', or only its own", ("shared", "own"))
    string_length: str = _key(7, "phones", "what the length of a `pdphm-s` string counts", ("units", "phones"))

    fit_on: str = _key(8, "dev", "the split that sets bias, classifiers and fusion", ("dev", "train"))
    remove_bias: bool = _key(9, True, "the maximum-likelihood classifier sees scores with their bias removed")
    shrinkage: float = _key(9, 0.5, "pull of the Gaussian classifier's covariances towards their shared diagonal", (0, 1))
    channel_study: bool = _key(10, False, "also evaluate every combination of the parallel systems' channels")
    report: bool = _key(10, True, "write `report.html`")
    slurm_partition: str = _key(10, "", "Slurm: partition; empty is the cluster's default")
    slurm_minutes: int = _key(10, 240, "Slurm: time limit of a job", (1, 10**6))
    slurm_memory_gb: int = _key(10, 2, "Slurm: memory of a job; 0 leaves it to the cluster", (0, 10**4))
    slurm_options: Table = _key(10, {}, "Slurm: other options of sbatch, such as `account`, `qos` and `constraint`")
    slurm_wait_seconds: int = _key(10, 90, "Slurm: how long to wait for the files of jobs that have ended", (0, 10**6))
    # fmt: on


KEYS = {key.name: key for key in fields(Settings)}
_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def make_settings(values: Mapping[str, Any], where: str = "settings") -> Settings:
    """Checks names, types and limits. Values may be typed, or text as given to `--set`."""
    converted = {}
    for name, value in values.items():
        if name not in KEYS:
            nearest = difflib.get_close_matches(name, KEYS, n=1, cutoff=0)[0]
            option = name.removeprefix("slurm_")
            other = "" if option == name else f" An option of sbatch is set as slurm_options.{option}=VALUE"
            raise SublidError(f"{where}: unknown key '{name}'; did you mean '{nearest}'?{other}")
        try:
            converted[name] = checked(name, value)
        except ValueError as error:
            raise SublidError(f"{where}: {name} = {value!r}: {error}") from None
    settings = Settings(**converted)
    if settings.num_cepstra >= settings.num_mel_bins:
        raise SublidError(f"{where}: num_cepstra must be below num_mel_bins")
    if settings.sample_rate % 100:
        raise SublidError(f"{where}: sample_rate must be a multiple of 100; audio is resampled to it")
    if settings.fit_on == "dev" and not settings.dev_share:
        raise SublidError(f"{where}: dev_share = 0 leaves nothing to fit on; also set fit_on = train")
    try:
        user_options(settings.slurm_options, settings.slurm_partition)
    except ValueError as error:
        raise SublidError(f"{where}: {error}") from None
    return settings


def checked(name: str, value: Any) -> Any:
    """A value in the type of the key `name`. Raises ValueError if it is not within that key's limits."""
    return _convert(value, KEYS[name].type, KEYS[name].metadata["limits"])


def encoder_names(setting: str) -> list[str]:
    """The first network and any larger one. A folder's name may hold a `+` too."""
    if (Path(setting) / "config.json").is_file():
        return [setting]
    places = [place for place, character in enumerate(setting) if character == "+"]
    place = next(
        (each for each in places if (Path(setting[:each]) / "config.json").is_file()), setting.find("+")
    )
    return [setting[:place], setting[place + 1 :]] if places else [setting]


def shareable(settings: Settings) -> dict[str, Any]:
    """The values that results carry: none that names a file or says how jobs are run."""
    private = ("readers", "reader_options", "report")
    names = [
        name
        for name, key in KEYS.items()
        if not (key.metadata["path"] or name in private or name.startswith("slurm"))
    ]
    values = {name: getattr(settings, name) for name in names}
    if not FRONTENDS[settings.frontend].names_languages:
        del values["ready_made"]
    names = [
        Path(name).name if Path(name).is_absolute() else name for name in encoder_names(settings.encoder)
    ]
    return values | {
        "encoder": "+".join(names),
        "beam": str(settings.beam),
    }


def _convert(value: Any, kind: Any, limits: tuple[Any, ...]) -> Any:
    if typing.get_origin(kind) is dict:
        if not isinstance(value, dict):
            raise ValueError("expected a table; set one entry as KEY.NAME=VALUE")
        return {
            name: str(entry).lower() if isinstance(entry, bool) else str(entry)
            for name, entry in value.items()
        }
    if typing.get_origin(kind) is tuple:
        if isinstance(value, str):
            value = [part.strip(" \"'") for part in value.strip("[] ").split(",") if part.strip()]
        entries = value if isinstance(value, list | tuple) else [value]
        return tuple(dict.fromkeys(_convert(entry, typing.get_args(kind)[0], limits) for entry in entries))
    if isinstance(value, str) and kind is not str:
        try:
            value = tomllib.loads(f"value = {value.lower()}")["value"]
        except tomllib.TOMLDecodeError:
            raise ValueError(f"expected {_KIND_NAMES[kind]}") from None
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        raise ValueError(f"expected {_KIND_NAMES[kind]}")
    if limits and kind is str and value not in limits:
        raise ValueError(f"expected one of {', '.join(limits)}")
    if limits and kind is not str and not limits[0] <= value <= limits[1]:
        raise ValueError(f"expected a value from {limits[0]:g} to {limits[1]:g}")
    return value
