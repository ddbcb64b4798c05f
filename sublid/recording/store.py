"""A recorded corpus: a folder for each speaker, with speaker.json, <prompt>.wav and <prompt>.take.json."""

import fcntl
import io
import itertools
import json
import os
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sublid.errors import SublidError
from sublid.recording.detector import SAMPLE_RATE, Take
from sublid.recording.protocol import Prompt

_SPEAKER_FILE = "speaker.json"


@dataclass(frozen=True)
class StoredTake:
    """An accepted take. `input_digest` identifies the stretch of input that it was cut from."""

    audio: Path
    kind: str
    language: str
    input_digest: str


@dataclass(frozen=True)
class Speaker:
    """A speaker's folder, whose name is the speaker's id."""

    folder: Path

    def native_language(self) -> str | None:
        """None for a speaker who has not been enrolled."""
        path = self.folder / _SPEAKER_FILE
        return _read_fields(path, "language")[0] if path.exists() else None

    def enrol(self, language: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.native_language() is None:
            _write_json(self.folder / _SPEAKER_FILE, {"language": language})

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other sittings out of the folder. The lock ends with the process, however that ends."""
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SublidError(f"another sitting is recording into {self.folder}. End it first.") from None
            yield
        finally:
            os.close(descriptor)

    def unanswered(self, prompts: list[Prompt]) -> list[Prompt]:
        return [prompt for prompt in prompts if not self._audio_path(prompt).exists()]

    def takes(self) -> list[StoredTake]:
        return [
            StoredTake(
                audio, *_read_fields(audio.with_suffix(".take.json"), "kind", "language", "input_digest")
            )
            for audio in sorted(self.folder.glob("[!.]*.wav"))
        ]

    def accept(self, prompt: Prompt, take: Take, warnings: list[str], input_digest: str) -> None:
        """Stores a take. The WAV file appears last and whole, so a take either exists or does not."""
        audio = self._audio_path(prompt)
        if audio.exists():
            raise SublidError(f"{audio} is an accepted take. To record it again, move it away first.")
        notes = audio.with_suffix(".take.json")
        if notes.exists():
            _read_fields(notes, "input_digest")  # only that of an unfinished or withdrawn take is replaced
        description = {
            "kind": prompt.kind,
            "language": prompt.language,
            "prompt": prompt.text,
            "peak_db": take.peak_db,
            "snr_db": take.snr_db,
            "clipped_samples": take.clipped_samples,
            "warnings": warnings,
            "input_digest": input_digest,
        }
        _write_json(notes, description)
        _write_durably(audio, _wav_bytes(take))

    def _audio_path(self, prompt: Prompt) -> Path:
        return self.folder / f"{prompt.id}.wav"


def new_speaker(corpus: Path) -> Speaker:
    """Claims the first free id of spk0001, spk0002, ..."""
    corpus.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(1)
    while True:
        folder = corpus / f"spk{next(numbers):04d}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return Speaker(folder)


def list_speakers(corpus: Path) -> list[Speaker]:
    return [Speaker(path.parent) for path in sorted(corpus.glob(f"[!.]*/{_SPEAKER_FILE}"))]


def _wav_bytes(take: Take) -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(np.rint(take.samples * 32768).clip(-32768, 32767).astype(np.int16).tobytes())
    return buffer.getvalue()


def _read_fields(path: Path, *keys: str) -> list[str]:
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        return [fields[key].strip() for key in keys]
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise SublidError(
            f"{path} is missing or damaged ({error}). It must be JSON with {', '.join(keys)}: "
            "restore it, or move away the audio that it describes."
        ) from None


def _write_json(path: Path, fields: dict[str, Any]) -> None:
    _write_durably(path, (json.dumps(fields, ensure_ascii=False, indent=1) + "\n").encode())


def _write_durably(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
