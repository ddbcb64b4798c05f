"""Ids that are safe in Kaldi's tables, shells and file names, and seeded orders that depend only on ids."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sublid.corpus.utterance import Utterance

_PLAIN = re.compile(r"[A-Za-z0-9_]{1,32}")
_TOKEN = re.compile(r"\w[\w.:+@-]{0,199}")
_VIEW = re.compile(r"\+(cut|crop|speed|degraded)\d")


def digest(*parts: object) -> str:
    """A hash of the parts in hexadecimal. As a sort key with a seed among the parts, it is a shuffle
    in which two items keep their order whatever else comes and goes."""
    text = "\0".join(map(str, parts))
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9]+", "_", plain).strip("_") or "x"


def _stem(key: str) -> str:
    name = key.rstrip("/").rpartition("/")[2]
    stem, _, extension = name.rpartition(".")
    return stem if stem and extension else name


def speaker_id(speaker: str) -> str:
    """The speaker's name in `utt2spk`. All its characters sort after `-`, which is what keeps
    utterances named `<speaker>-...` in speaker order."""
    return speaker if _PLAIN.fullmatch(speaker) else f"{_slug(speaker)[:16]}_{digest(speaker)[:12]}"


def _is_token(text: str) -> bool:
    """Whether a name is safe as it is in a table, a shell and a file's name."""
    return bool(_TOKEN.fullmatch(text))


def in_speaker_order(utt2spk: Mapping[str, str]) -> bool:
    """Kaldi's rule that sorting by utterance also sorts by speaker."""
    speakers = [utt2spk[key] for key in sorted(utt2spk)]
    return speakers == sorted(speakers)


def speaker_ids(utterances: Sequence[Utterance]) -> dict[str, str]:
    """`utt2spk`, with the speakers' own names if Kaldi would accept them. An unknown one is the utterance."""
    own = {utterance.id: utterance.speaker or utterance.id for utterance in utterances}
    if all(map(_is_token, set(own.values()))) and in_speaker_order(own):
        return own
    return {u.id: speaker_id(u.speaker) if u.speaker else u.id for u in utterances}


def with_safe_ids(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Keeps a corpus's own ids if all are valid, with the speaker in front if Kaldi's order needs that.

    Other keys, such as paths, become `<speaker>-<name>_<hash>`. A repeated entry gets an id of its own.
    """
    if len({utterance.id for utterance in utterances}) == len(utterances) and all(map(_has_id, utterances)):
        for named in (list(utterances), [_prefixed(utterance, utterance.id) for utterance in utterances]):
            utt2spk = speaker_ids(named)
            if len(utt2spk) == len(named) and in_speaker_order(utt2spk):
                return named
    renamed = []
    seen: Counter[tuple[str, str]] = Counter()
    for utterance in utterances:
        seen[utterance.language, utterance.id] += 1
        count = seen[utterance.language, utterance.id]
        key = f"{utterance.id}#{count}" if count > 1 else utterance.id
        name = _slug(_stem(key))[-32:].lstrip("_")
        renamed.append(
            _prefixed(utterance, f"{name}_{digest(key, utterance.language, utterance.speaker)[:12]}")
        )
    return renamed


def _has_id(utterance: Utterance) -> bool:
    """A file's name is not an id, and one like the key of a cut or crop could be taken for that."""
    key = utterance.id
    return _is_token(key) and not _VIEW.search(key) and not utterance.audio.path.endswith(f"/{key}")


def _prefixed(utterance: Utterance, name: str) -> Utterance:
    return replace(utterance, id=f"{speaker_id(utterance.speaker)}-{name}" if utterance.speaker else name)


def chance(*key: object) -> float:
    """A number in [0, 1) that depends on `key` alone."""
    return int(digest(*key)[:8], 16) / 16**8
