"""The usual spellings of a language."""

import pytest

from sublid.encoder.tiered import TieredFrontend
from sublid.errors import SublidError
from sublid.languages import find_label, language_name

LABELS = TieredFrontend.ready_made_labels()


@pytest.mark.parametrize(
    ("label", "spellings"),
    {
        "en": ["EN", "en-US", "en_gb", "eng", "English", " english ", "British English"],
        "de": ["ger", "deu", "de-AT", "GERMAN"],
        "zh": ["zh-CN", "zh-Hant", "cmn", "chi", "Mandarin"],
        "he": ["iw", "heb"],
        "jv": ["jw", "jav", "Javanese"],
        "tl": ["fil", "tgl", "Tagalog", "Filipino"],
        "no": ["nb", "nob", "nor", "nb-NO", "Norwegian", "Norwegian Bokmål"],
        "nn": ["nno", "Norwegian Nynorsk"],
        "mi": ["Maori", "Māori"],
    }.items(),
)
def test_a_ready_made_label_has_many_spellings(label, spellings):
    assert {find_label(spelling, LABELS) for spelling in spellings} == {label}


def test_every_ready_made_label_is_found_by_its_name_and_in_capitals():
    assert len(LABELS) == 99
    for label in LABELS:
        assert find_label(language_name(label), LABELS) == find_label(label.upper(), LABELS) == label


def test_a_trained_models_own_labels_come_first():
    labels = ["zh-CN", "zh-TW", "Spanish", "my dialect", "EN", "en"]
    spellings = ["zh_tw", "es-MX", "My Dialect", "EN", "en"]
    assert [find_label(spelling, labels) for spelling in spellings] == labels[1:]


@pytest.mark.parametrize(
    ("spelling", "labels", "message"),
    [
        ("Chinese", ["zh-CN", "zh-TW"], "could be zh-CN or zh-TW"),
        ("zh-TW", ["zh-CN", "en"], "it has zh-CN, en"),
        ("Spannish", LABELS, "did you mean Spanish"),
        ("", LABELS, "sublid languages"),
    ],
)
def test_a_doubtful_spelling_gets_a_message(spelling, labels, message):
    with pytest.raises(SublidError, match=message):
        find_label(spelling, labels)
