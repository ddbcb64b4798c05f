"""Languages' names and the usual spellings of their codes, from the Unicode CLDR through Babel."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from sublid.errors import SublidError

# Usual names that the CLDR does not have, and the written standard that is called just Norwegian here.
_ALSO = {"mandarin": "zh", "farsi": "fa", "bengali": "bn", "slovene": "sl", "sakha": "sah", "kirghiz": "ky"}
_ALSO |= {"haitian": "ht", "nynorsk": "nn", "sinhalese": "si", "castilian": "es", "nb": "no"}


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).casefold()
    return re.sub(r"[\s_-]+", "-", "".join(c for c in letters if not unicodedata.combining(c)).strip())


@cache
def _english_names() -> dict[str, str]:
    from babel import Locale

    return {_plain(code): name for code, name in Locale("en").languages.items()}


@cache
def _codes_by_name() -> dict[str, str]:
    return {_plain(name): code for code, name in _english_names().items()}


def _standard(spelling: str) -> tuple[str, ...]:
    """A language's shortest code, then any script or region: ("zh", "cn") for `zho_CN`."""
    from babel.core import get_global

    plain = _plain(spelling)
    if plain not in _english_names():
        plain = _ALSO.get(plain) or _codes_by_name().get(plain, plain)
    code, *rest = plain.split("-")
    code = _plain(get_global("language_aliases").get(code, code)).partition("-")[0]
    return _ALSO.get(code, code), *rest


def language_name(label: str) -> str:
    """In English; empty for a label that is no language's code or name."""
    names = _english_names()
    return names.get(_plain(label)) or names.get(_standard(label)[0], "")


def matching_labels(spelling: str, labels: Sequence[str]) -> list[str]:
    """The labels that a user may mean: the very one, or those of the same variety, or those of the same language.

    A variety is not taken for another one, so `zh-TW` finds `zh` but not `zh-CN`.
    """
    if spelling in labels:
        return [spelling]
    wanted, forms = _standard(spelling), {label: _standard(label) for label in labels}
    same = [label for label, form in forms.items() if form == wanted]
    return same or [
        label for label, form in forms.items() if form[0] == wanted[0] and 1 in (len(form), len(wanted))
    ]


def find_label(spelling: str, labels: Sequence[str]) -> str:
    """The one label of a model that `spelling` stands for."""
    found = matching_labels(spelling, labels)
    if len(found) > 1:
        raise SublidError(f"'{spelling}' could be {' or '.join(found)}; name one of those")
    if found:
        return found[0]
    if len(labels) <= 20:
        raise SublidError(f"the model has no language '{spelling}'; it has {', '.join(labels)}")
    nearest = difflib.get_close_matches(spelling.title(), list(map(language_name, labels)), n=1, cutoff=0.75)
    advice = f"did you mean {nearest[0]}?" if nearest else "`sublid languages` lists those that it has"
    raise SublidError(f"the model has no language '{spelling}'; {advice}")
