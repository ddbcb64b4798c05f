"""Text cleaning, espeak-ng, lexicons, phone maps and the synthesiser."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sublid.errors import SublidError
from sublid.phones.espeak import find_voice
from sublid.phones.ipa import split_phoneme
from sublid.phones.lexicon import read_lexicon
from sublid.phones.phone_map import map_timed_phones, read_phone_map
from sublid.phones.synthesis import Synthesiser
from sublid.phones.text import normalise_sentence, read_sentences
from sublid.phones.transcription import can_pronounce, transcribe


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="file.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write_file


def phones(sentence, language, **options):
    (words,) = transcribe([sentence], language, **options).sentences
    return words and " | ".join(" ".join(word) for word in words)


@pytest.mark.parametrize(
    ("language", "sentence", "expected"),
    [
        ("es", "¡Mucho perro!", "m u tʃ o | p e r o"),
        ("es", "la boda", "l a | β o ð a"),
        ("eu", "«Etxe hotza»", "e tʃ e | o ts̻ a"),
        ("english", "Far, 2 *cats*", "f ɑː ɹ | t uː | k æ t s"),
        ("en", "[cough] IT IS <unk>", "ɪ ɾ | ɪ z"),
        ("hi", "नाम।", "n aː m"),
        ("zh-CN", "马，妈。", "m ɑ | m ɑ"),
    ],
)
def test_espeak_pronunciations(language, sentence, expected):
    assert phones(sentence, language) == expected


def test_a_given_voice_wins_over_the_label():
    assert (phones("cena", "es"), phones("cena", "es", voice="es-419")) == ("θ e n a", "s e n a")


def test_a_loanword_keeps_its_phones_without_the_language_switch():
    assert phones("नाम team", "hi") == "n aː m | t iː m"


def test_words_in_a_script_that_the_voice_cannot_read_are_missing():
    transcripts = transcribe(["see 北京", "say привет привет", "...", "", "yes"], "en")
    assert transcripts.sentences == [None, None, None, None, [["j", "ɛ", "s"]]]
    assert transcripts.missing == {"北京": 1, "привет": 2}
    assert phones("日本です", "ja") is None
    assert phones("привет", "ru") and phones("ありがとう", "ja")


@given(st.text(max_size=30), st.sampled_from(["en", "eu", "hi", "zh-CN"]))
def test_any_text_gives_clean_phones_or_none(text, language):
    for word in transcribe([text], language).sentences[0] or []:
        assert word and all(phone and not set(phone) & set(" \t\n_()ˈˌ0123456789") for phone in word)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("ˈaɪɚ", "aɪ ɚ"), ("əl", "ə l"), ("tʃː", "tʃ"), ("ss", "s"), ("ˈiː", "iː"), ("ˈɜ", "ɜ"), ("ˈiɛɜ", "i ɛ")]
    + [("onɡ5", "o ŋ"), ("ɐ̃ʊ̃", "ɐ̃ʊ̃"), ("(pt-pt)", ""), ("n̩", "n")],
)
def test_phonemes_become_phone_sized(name, expected):
    assert " ".join(split_phoneme(name)) == expected


def test_labels_resolve_to_voices():
    labels = ["en", "Basque", "zh_CN", "pt-BR", "sv-SE", "Mandarin", "spanish", "no"]
    assert list(map(find_voice, labels)) == ["en-us", "eu", "cmn", "pt-br", "sv", "cmn", "es", "nb"]
    assert not any(map(can_pronounce, ["kab", "rw", "my_language", ""]))
    with pytest.raises(SublidError, match="no voice for 'basqe'.*basque"):
        transcribe(["kaixo"], "basqe")


def test_cmudict(write):
    lexicon = write(
        ";;; c\nREAD  R EH1 D\nREAD(2)  R IY1 D\nDON'T  D OW1 N T\nRE  R IY0 # a prefix\n#SIGN  S AY1 N\n"
    )
    transcripts = transcribe(["Don’t re-read!", "read 2 books"], "xx", lexicon=lexicon)
    assert transcripts.sentences == [[["D", "OW", "N", "T"], ["R", "IY"], ["R", "EH", "D"]], None]
    assert transcripts.missing == {"2": 1, "books": 1}
    assert read_lexicon(lexicon)["#SIGN"] == ["S", "AY", "N"]


def test_kaldi_lexicon_keeps_tones_and_case_and_drops_probabilities(write):
    lexicon = write("\ufeffma 1.0 m a1\r\n\r\nMa\t0.5\tm a3\r\nan\u0303o 1 a J o\r\nano x\tx\r\n")
    assert phones("ano", "xx", lexicon=lexicon) is None
    assert phones("ma Ma AÑO.", "xx", lexicon=lexicon) == "m a1 | m a3 | a J o"


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("a AH\nb\n", "utf-8", "line 2.*no phones"),
        ("a\tAH\nbe\tB IY\tchecked\n", "utf-8", "line 2.*column after"),
        ("a,AH\nbe,B IY\n", "utf-8", "line 1.*commas"),
        ('"a"\t"AH"\n', "utf-8", "line 1.*quotes"),
        ("a AH\ndéjà D EY\n", "latin-1", "not UTF-8"),
        ("a AH\n", "utf-16-le", "UTF-8"),
        (";;; nothing\n", "utf-8", "no pronunciations"),
    ],
)
def test_bad_lexicons_are_refused(write, text, encoding, message):
    with pytest.raises(SublidError, match=message):
        read_lexicon(write(text, encoding=encoding))


def test_cmudict_is_read_as_it_is_published(tmp_path):
    entries = ";;; # CMUdict\n#HASH-MARK  HH AE1 M AA2 R K\n;SEMI-COLON  S EH1 M IY0\nDÉJÀ  D EY2 JH AA1\n"
    entries += ';SEMI-COLON(1)  S EH1 M IH0\n"QUOTE  K W OW1 T\n(PAREN  P ER0 EH1 N\n,COMMA  K AA1 M AH0\n'
    (tmp_path / "cmudict-0.7b").write_text(entries, encoding="latin-1")
    lexicon = read_lexicon(tmp_path / "cmudict-0.7b")
    assert lexicon["DÉJÀ"] == ["D", "EY", "JH", "AA"] and lexicon[";SEMI-COLON"][-1] == "IY"
    assert set(lexicon) == {"#HASH-MARK", ";SEMI-COLON", "DÉJÀ", '"QUOTE', "(PAREN", ",COMMA"}


def test_phone_map_merges_and_deletes_once(write):
    phone_map = write("# allophones\nβ b\nb p\nð\td  # as in nada\nl\n")
    assert phones("la boda", "es", phone_map=phone_map) == "a | b o d a"


def test_a_phone_map_for_other_phones_is_reported(write, caplog):
    assert phones("la", "es", phone_map=write("AA AH\n")) == "l a"
    assert "changes nothing" in caplog.text


@pytest.mark.parametrize("text", ["a b\nao aa aa\n", "a b\nc,d\n", "a b\na c\n"])
def test_bad_phone_maps_are_refused(write, text):
    with pytest.raises(SublidError, match="line 2"):
        read_phone_map(write(text))


def test_timed_labels_are_mapped():
    labels = [(0, 1, "q"), (1, 2, "ao"), (2, 3, "q"), (3, 4, "h#"), (5, 6, "q")]
    assert map_timed_phones(labels, {"q": "", "ao": "aa"}) == [(1, 3, "aa"), (3, 4, "h#")]


def test_sentences_are_read_and_compared(write):
    assert read_sentences(write("\ufeffBat.\r\n\r\n Bi \r\n")) == ["Bat.", "Bi"]
    assert normalise_sentence("¿Qué  tal, O’Neil-Smith?") == "qué tal o'neil smith"
    assert normalise_sentence("किताब।") != normalise_sentence("कातिब।")


def test_synthesiser_times_its_phones_and_repeats_itself():
    speech, again = (Synthesiser().speak("tía, sofá", "es", "m3") for _ in range(2))
    assert np.array_equal(speech.samples, again.samples)
    assert [phone for _, _, phone in speech.phones] == list("tiasofa")
    gaps = [
        (left[1], right[0]) for left, right in zip(speech.phones, speech.phones[1:]) if right[0] > left[1]
    ]
    assert len(gaps) == 1

    def brightness(start, end):
        piece = speech.samples[int(start * 16000) : int(end * 16000)]
        return np.diff(piece).std() / piece.std()

    assert brightness(*speech.phones[3][:2]) > 3 * brightness(*speech.phones[4][:2])
