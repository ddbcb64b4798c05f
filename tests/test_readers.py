"""Each script in local/ on a mock tree, and `list_corpus` over them."""

import runpy
import shutil
import sys
from collections import Counter
from pathlib import Path

import mock_corpora as mock
import pytest
from conftest import ROOT
from mock_corpora import noise, write_audio, write_text

from sublid.corpus.datadir import read_data_dir
from sublid.corpus.inspection import inspect_audio
from sublid.corpus.listing import list_corpus, reader_notes, watched_paths
from sublid.corpus.reader import NOT_THIS_LAYOUT
from sublid.corpus.readers import READERS
from sublid.corpus.splits import split_by_speaker
from sublid.corpus.validation import find_problems
from sublid.errors import SublidError
from sublid.io.audio import Source

PHONES = noise("", 0, 0, 8000).phones
SENTENCE = "el niño está aquí"


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Runs a script in this process. What it writes must meet Kaldi's rules."""

    def run(script, corpus, *flags):
        out_dir = tmp_path / "out"
        monkeypatch.setattr(sys, "argv", [script, *flags, str(corpus), str(out_dir)])
        runpy.run_path(str(ROOT / "local" / f"{script}.py"), run_name="__main__")
        assert [problem for problem in find_problems(out_dir) if "does not exist" not in problem] == []
        return read_data_dir(out_dir)

    return run


def touch(root, *names):
    for name in names:
        write_text(root / name, "")
    return root


def labels(utterances):
    return sorted((u.language, u.speaker, u.split, Path(u.audio.path).name) for u in utterances)


@pytest.mark.parametrize("script", READERS)
def test_a_reader_passes_on_a_layout_that_is_not_its_own(read, tmp_path, script):
    with pytest.raises(SystemExit) as stop:
        read(script, touch(tmp_path / "corpus", "docs/README"), "--option", "other=1")
    assert stop.value.code == NOT_THIS_LAYOUT


def test_folders_with_awkward_names(read, tmp_path):
    names = ["pt br/José (1)/a.wav", "pt br/$x 'q\"/a.wav", "pt br/b [2].MP3", "<b>/-1/deep/line\nbreak.wav"]
    root = touch(tmp_path / "my corpus", *names, "<b>/.DS_Store", "<b>/-1/._a.wav", "<b>/README", "loose.wav")
    utterances = read("folders", root)
    assert labels(utterances) == [
        ("<b>", "-1", "", "line\nbreak.wav"),
        ("pt br", "", "", "b [2].MP3"),
        ("pt br", "$x 'q\"", "", "a.wav"),
        ("pt br", "José (1)", "", "a.wav"),
    ]
    assert {u.audio.path for u in utterances} == {str(root / name) for name in names}
    assert "loose.wav" in reader_notes(tmp_path / "out")[0]
    moved = touch(root.rename(tmp_path / "moved"), "pt br/José (1)/0.wav")
    assert {u.id for u in utterances} < {u.id for u in read("folders", moved)}


def test_folders_with_splits_above_or_below_the_languages(read, tmp_path):
    expected = [("en", "ann", "train", "1.wav"), ("en", "bob", "test", "2.wav"), ("no", "", "dev", "3.wav")]
    above = touch(tmp_path / "a", "train/en/ann/1.wav", "Test/en/bob/2.wav", "valid/no/3.wav")
    below = touch(tmp_path / "b", "en/train/ann/1.wav", "en/Test/bob/2.wav", "no/valid/3.wav")
    assert labels(read("folders", above)) == labels(read("folders", below)) == expected
    with pytest.raises(SystemExit, match="4.wav is out of place"):
        read("folders", touch(above, "es/4.wav"))


MANIFEST = 'path,language,speaker,split,text\na b.wav,no,007,train,"Ja, takk"\nc.wav,NA,,test,\n'


@pytest.mark.parametrize(
    "content",
    [
        MANIFEST,
        "\ufeff" + MANIFEST.replace("\n", "\r\n"),
        MANIFEST.replace("\n", "\r").rstrip(),
        "sep=;\nMy clips;;\n\n Path ;LANGUAGE;Speaker ID;Split;Text;\n;;;;\n"
        'a b.wav; no;007;Train;"Ja,\ntakk";\n'
        "c.wav;NA;;TEST\n;;;;\n",
        "text\tsplit\tspeaker\tlang\tfile\nJa, takk\ttrain\t007\tno\ta b.wav\n\ttest\t\tNA\tc.wav\n",
    ],
)
def test_manifests_as_spreadsheets_save_them(read, tmp_path, content):
    (tmp_path / "m.csv").write_bytes(content.encode())
    rows = [
        (u.audio.path, u.language, u.speaker, u.split, u.text) for u in read("manifest", tmp_path / "m.csv")
    ]
    assert rows == [
        (f"{tmp_path}/a b.wav", "no", "007", "train", "Ja, takk"),
        (f"{tmp_path}/c.wav", "NA", "", "test", ""),
    ]


def test_open_quotes_in_a_tsv_swallow_no_row(read, tmp_path):
    write_text(
        tmp_path / "m.tsv", 'path\tlanguage\ttext\na.wav\ten\t"One\nb.wav\ten\ttwo\nc.wav\ten\tthree"\n'
    )
    assert [u.text for u in read("manifest", tmp_path / "m.tsv")] == ['"One', "two", 'three"']


@pytest.mark.parametrize(
    "content, message",
    [
        (b"a.wav,en\n", "needs a header"),
        (MANIFEST.encode("utf-16"), "not UTF-8"),
        (b"path,language\n", "no recordings"),
        (b"path,language\na.wav,\n", "line 2: the language is empty"),
        (b"path,language\na.wav,en\nb.wav,EN\n", "line 3: .* one spelling"),
        (b"path,language\na.wav,en\0\n", "line 2: the language .* control character"),
        (b"path,language,split\na.wav,en,trian\n", "line 2: the split 'trian'"),
        (b"path,language,text\na.wav,en,yes, no\n", "line 2: 4 cells"),
        (b'path,language,text\na.wav,en,"yes\nb.wav,en,no"\n', "line 2: .* close the quote"),
        (b"path,language,Language\na.wav,en,es\n", "two columns"),
        (b"path;language;start\na.wav;en;1,5\n", "line 2: '1,5' is not a time"),
    ],
)
def test_a_bad_manifest_names_the_cause(read, tmp_path, content, message):
    (tmp_path / "m.csv").write_bytes(content)
    with pytest.raises(SystemExit, match=message):
        read("manifest", tmp_path / "m.csv")


def test_manifest_folds_segments_and_phones(read, tmp_path):
    table = tmp_path / "m.csv"
    write_text(table, "path,language,fold,start,end,channel\nx\\a.wav,en,0.0,1,2,2\nb.wav,en,1,,,\n")
    write_text(tmp_path / "p.ctm", ";; phones\na 1 0.5 0.75 SIL\na 1 1.25 0.25 sp\na 1 1.5 1 %ae 0.9\n")
    utterances = read("manifest", table, "--option", "test_fold=0", "--option", "phones=p.ctm")
    other, part = sorted(utterances, key=lambda u: u.audio.path)
    assert (part.audio, part.split) == (Source(f"{tmp_path}/x/a.wav", 1, 2, 1), "test")
    assert part.phones == ((0, 0.5, "sil"), (0.5, 1, "%ae"))
    assert (other.split, other.phones) == ("", ())
    with pytest.raises(SystemExit, match="no row whose fold column is 5"):
        read("manifest", table, "--option", "test_fold=5")
    with pytest.raises(SystemExit, match="no option 'fold'; it has: test_fold"):
        read("manifest", table, "--option", "fold=5")


def test_an_unsorted_kaldi_directory_with_segments_and_pipes(read, tmp_path):
    folder = tmp_path / "s5" / "data" / "train"
    touch(tmp_path / "s5", "wav/a b.wav")
    write_text(folder / "wav.scp", "r2 sph2pipe -f wav x.sph |\r\nr1\twav/a b.wav\r\n")
    write_text(folder / "segments", "1_2 r1 0.5 -1\n13_1 r2 1 2.5\n")
    write_text(folder / "utt2spk", "1_2 1\n13_1 13\n")
    write_text(folder / "utt2lang", "13_1 no\n1_2 NA\n")
    write_text(folder / "feats.scp", "1_2 absent.ark:4\n")
    assert [(u.audio, u.language, u.speaker, u.split) for u in read("kaldi", folder.parent)] == [
        (Source(f"{tmp_path}/s5/wav/a b.wav", 0.5), "NA", "1", "train"),
        (Source("sph2pipe -f wav x.sph |", 1, 2.5, command=True), "no", "13", "train"),
    ]
    (folder / "utt2spk").write_text("1_2 1\n")
    with pytest.raises(SystemExit, match="utt2spk and the audio differ .* 13_1"):
        read("kaldi", folder)
    (folder / "wav.scp").unlink()
    with pytest.raises(SystemExit, match="features but no wav.scp"):
        read("kaldi", folder)


def test_common_voice_quotes_and_a_single_locale(read, tmp_path):
    def speak(language, speaker, number, rate):
        return noise(language, speaker, number, rate)._replace(text=f'"Open {speaker}')

    root = mock.common_voice(tmp_path / "cv", speak, ["eu", "es"], speakers=2, clips=1)
    utterances = read("commonvoice", root, "--languages", "eu")
    assert [(u.speaker, u.text) for u in utterances] == [("eu0", '"Open 0'), ("eu1", '"Open 1')]
    assert inspect_audio(utterances[0]).duration == 0.3
    assert read("commonvoice", root / "eu") == utterances
    with pytest.raises(SystemExit, match="none of zh; it has es, eu"):
        read("commonvoice", root, "--languages", "zh")
    write_text(root / "eu" / "validated.tsv", 'eu2\t2.mp3\t0\t"Saved ""so"""\t2\n')
    assert read("commonvoice", root / "eu")[-1].text == 'Saved "so"'
    write_text(root / "eu" / "validated.tsv", "Total\t\t\t\t6\n")
    with pytest.raises(SystemExit, match="where a clip's name should be"):
        read("commonvoice", root / "eu")


def test_common_voice_caps_need_no_audio(read, tmp_path):
    (tmp_path / "en" / "clips").mkdir(parents=True)
    speakers = ["big"] * 3000 + [f"s{n // 4}" for n in range(2400)]
    rows = "".join(f"{n}.mp3\t{speaker}\tword\n" for n, speaker in enumerate(speakers))
    write_text(tmp_path / "en" / "validated.tsv", "path\tclient_id\tsentence\n" + rows)
    counts = Counter(u.speaker for u in read("commonvoice", tmp_path / "en", "--max-clips", "10"))
    assert (counts["big"], counts.total()) == (10, 2410)
    lengths = "".join(f"{n}.mp3\t9000\n" for n in range(len(speakers)))
    write_text(tmp_path / "en" / "clip_durations.tsv", "clip\tduration[ms]\n" + lengths)
    kept = read("commonvoice", tmp_path / "en", "--max-hours", "1")
    assert len(kept) == len({u.speaker for u in kept}) == 400


def test_caps_spare_a_small_corpus_and_count_its_hours(read, tmp_path):
    root = mock.language_folders(tmp_path / "corpus", noise, speakers=2, clips=6)
    assert len(read("folders", root, "--max-clips", "2", "--max-hours", "1")) == 24
    kept = read("folders", root, "--max-hours", str(1.1 / 3600))
    assert Counter(u.speaker for u in kept) == {"en0": 2, "en1": 2, "es0": 2, "es1": 2}


@pytest.mark.parametrize("build, phones", [(mock.ogi_1994, ()), (mock.ogi_2006, PHONES)])
def test_both_ogi_releases(read, tmp_path, build, phones):
    root = touch(build(tmp_path / "ogi", noise), "calls/tamil/00/ta001stb.wav")
    utterances = read("ogi_ts", root)
    sizes = {(code, split): n for code in mock.OGI_FOLDERS for split, n in (("train", 3), ("test", 1))}
    assert Counter((u.language, u.split) for u in utterances) == sizes
    assert len({u.speaker for u in utterances}) == 24
    assert {(u.phones, inspect_audio(u).duration) for u in utterances} == {(phones, 0.3)}
    assert "the split is ours" in reader_notes(tmp_path / "out")[0]


def test_ogi_experiments_have_the_thesis_sizes_and_one_test_set(read, tmp_path):
    root = touch(tmp_path / "ogi", *(f"{code}{n:03d}stb.wav" for code in ("en", "ja") for n in range(160)))
    chapter3, chapter4 = read("ogi_ts", root), read("ogi_ts", root, "--option", "experiment=chapter4")
    assert Counter(u.language for u in chapter3 if u.split == "train") == {"en": 50, "ja": 50}
    assert Counter(u.language for u in chapter4 if u.split == "train") == {"en": 130, "ja": 65}
    test = [u for u in chapter3 if u.split == "test"]
    assert len(test) == 40 and test == [u for u in chapter4 if u.split == "test"]


def test_ogi_split_lists_and_labels_from_the_other_release(read, tmp_path):
    root = mock.ogi_1994(tmp_path / "old", noise, ["de"])
    other = mock.ogi_2006(tmp_path / "new", noise, ["de"])
    write_text(root / "test.txt", "ge007\nspeech/german/1/GEcall-10-G.story-bt.wav\n")
    utterances = read("ogi_ts", root, "--option", "test_list=test.txt", "--option", f"labels={other}")
    assert [(u.split, u.phones) for u in utterances] == [
        (s, PHONES) for s in ("test", "train", "train", "test")
    ]
    assert reader_notes(tmp_path / "out") == []


@pytest.mark.parametrize(
    "script, build, language, phones",
    [
        ("timit", mock.timit, "en", PHONES),
        ("timit", lambda *args: mock.timit(*args, case=str.lower), "en", PHONES),
        ("wsj", mock.wsj, "en", ()),
        ("albayzin", mock.albayzin, "es", ()),
    ],
)
def test_transcribed_corpora(read, tmp_path, script, build, language, phones):
    utterances = read(script, build(tmp_path / "corpus", noise))
    assert Counter(u.split for u in utterances) == {"train": 6, "test": 2}
    assert len({u.speaker for u in utterances}) == 4
    found = {(u.language, u.text, u.phones, inspect_audio(u).duration) for u in utterances}
    assert found == {(language, SENTENCE, phones, 0.3)}


def test_wsj_marks_are_not_words(read, tmp_path):
    root = touch(tmp_path / "wsj", "4A1C0201.WV1")
    write_text(
        root / "4a1c0200.dot", "[<tap] It\\'s *fine* . <no> \\,COMMA sev(en)- U\\. S\\. [x>] (4a1c0201)\n"
    )
    assert read("wsj", root)[0].text == "It's fine no COMMA sev U. S."


def test_openslr_sets_name_their_languages(read, tmp_path):
    root = mock.openslr(tmp_path / "slr", noise, speakers=1, clips=2)
    write_text(root / "slr0" / "line_index_male.tsv", "eum_1_1\tabsent\n")
    write_text(touch(root, "xx/irm_1_2.wav") / "xx" / "line_index.csv", "EN1, irm_1_2, Yes, sir\n")
    found = Counter((u.language, u.speaker, u.text) for u in read("openslr", root))
    assert found == {
        ("eu", "euf_00000", SENTENCE): 2,
        ("es", "com_00000", SENTENCE): 2,
        ("en", "ngf_00000", SENTENCE): 2,
        ("en", "irm_1", "Yes, sir"): 1,
    }
    assert "line_index_male.tsv is not used" in reader_notes(tmp_path / "out")[0]
    assert [u.speaker for u in read("openslr", root, "--languages", "xx")] == ["irm_1"]


def listed(tmp_path, corpus, readers=("manifest", "folders"), **settings):
    return list_corpus(
        corpus=corpus, readers=readers, scripts=ROOT / "local", out_dir=tmp_path / "out", **settings
    )


def test_a_training_corpus_for_one_language(tmp_path):
    corpus = mock.language_folders(tmp_path / "corpus", noise, speakers=6)
    training = {"en": mock.timit(tmp_path / "timit", noise)}
    utterances, _ = split_by_speaker(listed(tmp_path, corpus, train_corpora=training), 0.2, 0.2, seed=0)
    origins = Counter((u.language, u.split, "/timit/" in u.audio.path) for u in utterances)
    assert origins == {
        ("en", "train", True): 6,
        ("en", "dev", False): 6,
        ("en", "test", False): 6,
        ("es", "train", False): 8,
        ("es", "dev", False): 2,
        ("es", "test", False): 2,
    }


def test_listing_says_what_is_wrong(tmp_path):
    corpus = touch(tmp_path / "corpus", "a.wav")
    with pytest.raises(SublidError, match=r"not in a known layout.*\n  manifest: .*\n  folders: "):
        listed(tmp_path, corpus)
    with pytest.raises(SublidError, match="needs --corpus"):
        listed(tmp_path, "", ["folders"])
    with pytest.raises(SublidError, match="does not exist"):
        listed(tmp_path, tmp_path / "absent")
    with pytest.raises(SublidError, match="no reader folder; .* folders"):
        listed(tmp_path, corpus, ["folder"])
    with pytest.raises(SublidError, match="no recordings in es"):
        listed(tmp_path, touch(corpus, "-en/a.wav"), ["folders"], languages=["-en", "es"])


def test_a_users_own_reader_may_write_its_audio(tmp_path):
    script = """
from sublid.corpus.reader import run_reader
from sublid.corpus.utterance import Utterance
from sublid.io.source import Source

def read(request):
    request.notes.append("made up")
    yield Utterance("1", Source(str(request.out_dir / "a.wav")), request.options["language"])

run_reader(read, "", options={"language": "en"})
"""
    write_text(tmp_path / "mine.py", script)
    (utterance,) = listed(tmp_path, "", [str(tmp_path / "mine.py")], options={"language": "eu"})
    assert utterance.language == "eu" and reader_notes(tmp_path / "out") == ["made up"]
    moved = shutil.move(tmp_path / "out", tmp_path / "renamed")
    assert read_data_dir(moved)[0].audio.path == f"{moved}/a.wav"


def test_watched_paths(read, tmp_path):
    root = touch(tmp_path / "corpus", "en/validated.tsv", "en/clips/unused.mp3", "es/a/1.wav", "exp/log")
    elsewhere = write_audio(tmp_path / "2.wav", [0.0], 8000)
    write_text(tmp_path / "m.csv", "path,language\n2.wav,en\n")
    utterances = read("manifest", tmp_path / "m.csv")
    expected = {root / name for name in ("", "en", "en/validated.tsv", "es", "es/a", "es/a/1.wav")}
    assert set(watched_paths(root, utterances, ignore=[root / "exp"])) == set(
        map(str, expected | {elsewhere})
    )
    options = {"phones": "corpus/exp/log", "test_fold": 1}
    assert watched_paths(tmp_path / "m.csv", utterances, options) == [
        str(elsewhere),
        str(root / "exp/log"),
        str(tmp_path / "m.csv"),
    ]
