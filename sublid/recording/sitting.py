"""A sitting: one speaker's way through the prompts, at a microphone or from a stream of answers."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from sublid.arrays import Floats
from sublid.errors import SublidError
from sublid.io.audio import Source, stream_audio
from sublid.recording.detector import SAMPLE_RATE, Take, VoiceDetector
from sublid.recording.display import metered, quality_warnings, show_message, show_prompt, show_take
from sublid.recording.inputs import SoundCard, in_blocks
from sublid.recording.protocol import Prompt
from sublid.recording.store import Speaker


def record_live(speaker: Speaker, prompts: Sequence[Prompt], card: SoundCard) -> None:
    """Asks for each prompt's answer until the speaker accepts it, skips it or quits."""
    for number, prompt in enumerate(prompts, 1):
        show_prompt(prompt, number, len(prompts))
        if prompt.audio:
            _play(card, np.concatenate(list(stream_audio(Source(str(prompt.audio)), SAMPLE_RATE))))
        choice = _ask("record", "skip", "quit")
        while choice in ("record", "repeat"):
            choice = _attempt(speaker, prompt, card)
        if choice == "quit":
            return


def record_stream(
    speaker: Speaker, prompts: Sequence[Prompt], chunks: Iterator[Floats], is_file: bool
) -> None:
    """Accepts the stream's answers for the prompts in order.

    Answers that an earlier sitting stored are passed over, so the same input can be given again.
    """
    blocks = in_blocks(chunks)
    stored = Counter(take.input_digest for take in speaker.takes())
    for number, prompt in enumerate(prompts, 1):
        show_prompt(prompt, number, len(prompts))
        take, digest = _next_new_take(blocks, prompt.seconds, stored)
        if not take.has_speech:
            show_message("The input has no more speech.")
            return
        warnings = quality_warnings(take)
        show_take(take, warnings)
        speaker.accept(prompt, take, warnings, digest)
    if is_file and _next_new_take(blocks, 1, stored)[0].has_speech:
        show_message(
            "warning: speech is left over after the last prompt. A pause of 5 s may have split an answer "
            "and moved the later ones to the wrong prompts: listen to the takes."
        )


def _next_new_take(blocks: Iterator[Floats], seconds: int, stored: Counter[str]) -> tuple[Take, str]:
    while True:
        take, digest = _gather(blocks, VoiceDetector(seconds, follows_prompts=False))
        if not stored[digest]:
            return take, digest
        stored[digest] -= 1
        show_message("Passing over an answer that is already stored.")


def _gather(blocks: Iterator[Floats], detector: VoiceDetector) -> tuple[Take, str]:
    """One take, and a digest of all the input that it used up."""
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block.tobytes())
        detector.feed(block)
        if detector.finished:
            break
    return detector.take(), digest.hexdigest()


def _attempt(speaker: Speaker, prompt: Prompt, card: SoundCard) -> str:
    """Records one take, stores it if it is accepted, and returns the speaker's last choice."""
    show_message("Stay quiet for 3 s, then speak. Recording ends after 5 s of silence.")
    detector = VoiceDetector(prompt.seconds)
    with closing(card.capture()) as chunks:
        take, digest = _gather(in_blocks(metered(chunks, detector)), detector)
    if not take.has_speech:
        show_message("No speech was heard. Check that the microphone is on.")
        return _ask("repeat", "skip", "quit")
    warnings = quality_warnings(take)
    if card.overflowed:
        warnings.append("samples were lost: close other programs")
    show_take(take, warnings)
    while (choice := _ask("accept", "listen", "repeat", "skip", "quit")) == "listen":
        _play(card, take.samples)
    if choice == "accept":
        speaker.accept(prompt, take, warnings, digest)
    return choice


def _play(card: SoundCard, samples: Floats) -> None:
    """A missing loudspeaker must not cost the speaker a take."""
    try:
        card.play(samples)
    except SublidError as error:
        show_message(f"warning: cannot play: {error}")


def _ask(*choices: str) -> str:
    """One of the choices, by its first letters; Enter is the first, and the end of input is "quit"."""
    others = ", ".join(f"{choice[0]}: {choice}" for choice in choices[1:])
    while True:
        try:
            reply = input(f"Enter: {choices[0]}, {others} > ").strip().lower()
        except EOFError:
            return "quit"
        for choice in choices:
            if choice.startswith(reply):
                return choice
