"""Protocol files: the prompts of a sitting, in order."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sublid.errors import SublidError

TEMPLATE = Path(__file__).with_name("protocol.toml")
KINDS = ("personal", "words", "read", "free")
LONGEST_ANSWER_SECONDS = 3600
_NATIVE = "native"
_KEYS = ("id", "kind", "language", "seconds", "optional", "text", "audio")


@dataclass(frozen=True)
class Prompt:
    """One prompt as one speaker meets it: `language` is that of the answer."""

    id: str
    kind: str
    language: str
    seconds: int
    optional: bool
    text: str
    audio: Path | None


def check_name(name: object, what: str) -> str:
    """Returns an id or language label that is safe as a file name and as a field of a Kaldi table."""
    if not isinstance(name, str) or not re.fullmatch(r"[^\W_][\w-]{0,49}", name):
        raise SublidError(
            f"{what} is {name!r}. Use up to 50 letters, digits, - and _, starting with neither sign."
        )
    return name


def read_protocol(path: Path, native_language: str) -> list[Prompt]:
    """The prompts for a speaker of `native_language`."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SublidError(f"{path} is not TOML in UTF-8: {error}") from None
    tables = document.pop("prompt", None)
    if document or not tables or not isinstance(tables, list) or not all(isinstance(t, dict) for t in tables):
        raise SublidError(
            f"{path} must hold [[prompt]] tables and nothing else. See `sublid record --template`."
        )
    prompts: dict[str, Prompt] = {}
    for number, table in enumerate(tables, 1):
        try:
            prompt = _read_prompt(table, native_language, path.parent)
            if prompts.setdefault(prompt.id.casefold(), prompt) is not prompt:
                raise SublidError(f"the id {prompt.id!r} is already in use. Choose another.")
        except SublidError as error:
            raise SublidError(f"{path}, prompt {number}: {error}") from None
    return list(prompts.values())


def _read_prompt(table: dict[str, Any], native_language: str, folder: Path) -> Prompt:
    if unknown := sorted(set(table) - set(_KEYS)):
        raise SublidError(f"unknown key {unknown[0]!r}. The keys are {', '.join(_KEYS)}.")
    kind, seconds, optional = table.get("kind"), table.get("seconds"), table.get("optional", False)
    if kind not in KINDS:
        raise SublidError(f"kind is {kind!r}. Use one of {', '.join(KINDS)}.")
    if type(seconds) is not int or not 1 <= seconds <= LONGEST_ANSWER_SECONDS:
        raise SublidError(f"seconds is {seconds!r}. Use a whole number from 1 to {LONGEST_ANSWER_SECONDS}.")
    if not isinstance(optional, bool):
        raise SublidError(f"optional is {optional!r}. Use true or false, without quotes.")
    text, audio = (_for_speaker(table, key, native_language) for key in ("text", "audio"))
    if not text and not audio:
        raise SublidError(f"there is no text or audio for a speaker of {native_language}. Add one.")
    if audio and not (folder / audio).is_file():
        raise SublidError(f"{folder / audio} does not exist. Give audio relative to the protocol file.")
    language = check_name(table.get("language", _NATIVE), "language")
    return Prompt(
        id=check_name(table.get("id"), "id"),
        kind=kind,
        language=native_language if language.lower() == _NATIVE else language,
        seconds=seconds,
        optional=optional,
        text=text.strip(),
        audio=folder / audio if audio else None,
    )


def _for_speaker(table: dict[str, Any], key: str, native_language: str) -> str:
    value = table.get(key, "")
    if isinstance(value, dict):
        value = value.get(native_language, value.get("default", ""))
    if not isinstance(value, str):
        raise SublidError(f"{key} is {value!r}. Use a string, or a table of strings by native language.")
    return value
