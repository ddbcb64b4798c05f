"""Ids that are safe in Kaldi's tables, shells and file names, and seeded orders that depend only on ids."""

import hashlib
import re
import unicodedata
from dataclasses import replace
from pathlib import PurePosixPath

from sublid.corpus.utterance import Utterance

_PLAIN = re.compile(r"[A-Za-z0-9_]{1,32}")


def digest(*parts: object) -> str:
    """A hash of the parts in hexadecimal. As a sort key with a seed among the parts, it is a shuffle
    in which two items keep their order whatever else comes and goes."""
    text = "\0".join(map(str, parts))
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9]+", "_", plain).strip("_") or "x"


def speaker_id(speaker: str) -> str:
    """The speaker's name in `utt2spk`. All its characters sort after `-`, which is what keeps
    utterances named `<speaker>-...` in speaker order."""
    return speaker if _PLAIN.fullmatch(speaker) else f"{_slug(speaker)[:16]}_{digest(speaker)[:12]}"


def with_safe_id(utterance: Utterance) -> Utterance:
    """Replaces a corpus's own key (any text, such as a relative path) with `<speaker>-<name>_<hash>`."""
    key = digest(utterance.id, utterance.language, utterance.speaker)
    name = f"{_slug(PurePosixPath(utterance.id).stem)[-32:].lstrip('_')}_{key[:12]}"
    return replace(utterance, id=f"{speaker_id(utterance.speaker)}-{name}" if utterance.speaker else name)
