"""What the recorder shows: prompts, the level meter, and each take's quality."""

import sys
from collections.abc import Iterable, Iterator

import numpy as np

from sublid.arrays import Floats
from sublid.recording.detector import FULL_SCALE, SAMPLE_RATE, Take, VoiceDetector, decibels, level
from sublid.recording.protocol import Prompt

LOWEST_GOOD_SNR_DB = 15
LOWEST_GOOD_PEAK_DB = -30
_METER_RANGE_DB = 60
_METER_WIDTH = 30


def show_prompt(prompt: Prompt, number: int, count: int) -> None:
    optional = ", optional" if prompt.optional else ""
    heading = f"[{number}/{count}] {prompt.id} ({prompt.language}, up to {prompt.seconds} s{optional})"
    print(f"\n{heading}\n{prompt.text}", flush=True)


def metered(chunks: Iterable[Floats], detector: VoiceDetector | None = None) -> Iterator[Floats]:
    """Passes chunks on, showing their level on a terminal and, with a detector, when to speak."""
    for chunk in chunks:
        if len(chunk) and sys.stdout.isatty():
            level_db = decibels(level(chunk))
            bar = "#" * round(_METER_WIDTH * min(1, 1 + level_db / _METER_RANGE_DB))
            clipping = "CLIPPING" if np.abs(chunk).max() >= FULL_SCALE else ""
            cue = "" if detector is None else "stay quiet" if detector.in_opening_pause else "SPEAK"
            print(
                f"{cue:<10} [{bar:<{_METER_WIDTH}}] {level_db:4.0f} dBFS {clipping:<8}", end="\r", flush=True
            )
        yield chunk


def quality_warnings(take: Take) -> list[str]:
    faults = {
        "the sound is clipped: lower the gain or move back": take.clipped_samples > 0,
        "the level is low: raise the gain or move closer": take.peak_db < LOWEST_GOOD_PEAK_DB,
        "the background is loud": take.snr_db is not None and take.snr_db < LOWEST_GOOD_SNR_DB,
        "the opening pause was not quiet: wait 3 s before speaking": not take.opening_was_quiet,
        "the time limit was reached during speech": take.reached_limit,
    }
    return [warning for warning, applies in faults.items() if applies]


def show_take(take: Take, warnings: list[str]) -> None:
    snr = "unknown (the pauses are digital silence)" if take.snr_db is None else f"{take.snr_db:.0f} dB"
    print(
        f"{_over_meter()}{len(take.samples) / SAMPLE_RATE:.1f} s kept, peak {take.peak_db:.0f} dBFS, "
        f"SNR {snr}, {take.clipped_samples} clipped samples"
    )
    for warning in warnings:
        print(f"warning: {warning}")


def show_message(message: str) -> None:
    print(f"{_over_meter()}{message}", flush=True)


def _over_meter() -> str:
    return "\033[K" if sys.stdout.isatty() else ""
