"""Turning espeak-ng's phoneme names into a compact set of phone-sized IPA symbols."""

import re
from functools import cache

_VOWEL = "aeiouyæøœɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻäãẽĩõũ"
_MODIFIER = "\u0300-\u036fːᵝˤ.-"
_PHONE = re.compile(rf"[{_VOWEL}]\u0303?[ɪʊ]\u0303?|[{_VOWEL}][{_MODIFIER}]*|[^{_VOWEL}]+")
_NOT_A_SOUND = re.compile(r"\([^)]*\)|[ˈˌ\d\s_\u0329]")
_SAME_SOUND = {"ᵻ": "ɪ", "ʲ": "j", "nɡ": "ŋ"}


@cache
def split_phoneme(name: str) -> tuple[str, ...]:
    """The phones in one of espeak-ng's phonemes; none for a pause or a language switch such as "(en)".

    Stress and tone go, and a long or doubled consonant becomes the short one. Affricates, long vowels and
    diphthongs that close on ɪ or ʊ are one phone; other clusters (ɑːɹ, əl, iɛ) are taken apart.
    """
    name = _NOT_A_SOUND.sub("", name)
    if len(name) > 1:
        name = name.removesuffix("ɜ")  # espeak-ng prints tone 3 as this vowel
    phones: list[str] = []
    for phone in _PHONE.findall(name):
        if phone[0] not in _VOWEL:
            phone = re.sub(r"^(.+)\1$", r"\1", phone.replace("ː", ""))
        phone = _SAME_SOUND.get(phone, phone)
        if any(map(str.isalpha, phone)) and phones[-1:] != [phone]:
            phones.append(phone)
    return tuple(phones)
