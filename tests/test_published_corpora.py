"""The field's corpora and manifests on mock trees, as `--recipe folders` lists and splits them."""

import gzip
import json
from collections import Counter
from itertools import product
from pathlib import Path

import mock_corpora as mock
import pytest
from mock_corpora import noise, write_audio, write_text
from runs import ROOT, run

from sublid.config.recipes import read_recipe
from sublid.corpus.datadir import read_data_dir
from sublid.corpus.listing import list_corpus, reader_notes
from sublid.corpus.readers import GENERAL_READERS, READERS
from sublid.corpus.utterance import SPLITS
from sublid.errors import SublidError
from sublid.io.source import Source

PARTS = ("train", "train", "train", "dev", "test")
# Each language, speaker and split. A speaker has one recording.
PEOPLE = [
    (code, f"{1 + at}{n}", split) for at, code in enumerate(("de", "es")) for n, split in enumerate(PARTS)
]


def clip(path, kind="WAV"):
    return write_audio(path, noise(path, 0, 0, 8000).samples, 8000, kind)


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(f"{json.dumps(record)}\n" for record in records).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def fleurs(root):
    for code, speaker, split in PEOPLE:
        folder = root / "data" / {"de": "de_de", "es": "es_419"}[code]
        clip(folder / "audio" / split / f"{speaker}.wav")
        write_text(folder / f"{split}.tsv", f'7\t{speaker}.wav\t"Ja.\tja\tj a |\t4800\tMALE\n')
    return {({"de": "de_de", "es": "es_419"}[code], "", split) for code, _, split in PEOPLE}


def mls(root):
    for code, speaker, split in [*PEOPLE, ("es", "14", "train")]:
        folder = root / {"de": "mls_german", "es": "mls_spanish_opus"}[code] / split
        clip(folder / "audio" / speaker / "9" / f"{speaker}_9_000000.flac", "FLAC")
        write_text(folder / "transcripts.txt", f"{speaker}_9_000000\tja\n")


def common_voice(root):
    for code, speaker, split in [*PEOPLE, ("es", "14", "train"), ("de", "13", "validated")]:
        folder, name = root / f"download {code}" / "cv-corpus-17.0" / code, f"{speaker}{split}.mp3"
        clip(folder / "clips" / name)
        clip(folder / "clips" / "unvalidated.mp3")
        for table in {folder / "validated.tsv", folder / f"{split}.tsv"}:
            write_text(
                table, "client_id\tpath\tsentence\n" * (not table.exists()) + f"{speaker}\t{name}\tja\n"
            )


def spontaneous(root):
    for code, speaker, split in [*PEOPLE, ("es", "24", "unassigned"), ("es", "20", "unassigned")]:
        table = root / f"sps-corpus-1.0-2025-09-05-{code}" / f"ss-corpus-{code}.tsv"
        name = clip(table.parent / "audios" / f"spontaneous-speech-{code}-{speaker}{split}.mp3").name
        header = "client_id\taudio_file\ttranscription\tlanguage\tsplit\n" * (not table.exists())
        write_text(table, f'{header}{speaker}\t{name}\t"ja\tName\t{split}\n')


def audiofolder(root):
    for code, speaker, split in PEOPLE:
        clip(root / "data" / split / code / f"{speaker}.wav")
    return {(code, "", split) for code, _, split in PEOPLE}


def audiofolder_csv(root):
    write_text(root / "metadata.csv", "file_name,label,speaker_id\n")
    for code, speaker, split in PEOPLE:
        clip(root / "data" / split / f"{speaker}.wav")
        write_text(root / "metadata.csv", f"data/{split}/{speaker}.wav,{code},{speaker}\n")


def audiofolder_jsonl(root):
    for code, speaker, split in PEOPLE:
        clip(root / split / code / f"{speaker}.wav")
        record = {"file_name": f"{code}/{speaker}.wav", "speaker": int(speaker)}
        write_text(root / split / "metadata.jsonl", f"{json.dumps(record)}\n")


def nemo(root):
    for code, speaker, split in PEOPLE:
        clip(root / "wavs" / f"{speaker}.wav")
        record = {"audio_filepath": f"wavs/{speaker}.wav", "offset": 0, "duration": 0.3, "label": code}
        write_text(root / f"{split}_manifest.json", json.dumps(record | {"speaker": speaker}) + "\n")


def recording(path, duration=0.3, channels=(0,)):
    source = {"type": "file", "channels": list(channels), "source": str(path)}
    return {"id": Path(path).stem, "sources": [source], "sampling_rate": 8000, "duration": duration}


def supervision(name, language, **more):
    return {"id": f"u{name}", "recording_id": name, "start": 0, "duration": 0.3, "language": language, **more}


def lhotse(root, cuts=False):
    for split in SPLITS:
        people = [(code, speaker) for code, speaker, own in PEOPLE if own == split]
        recordings = [recording(clip(root / "wavs" / f"{speaker}.wav")) for _, speaker in people]
        supervisions = [supervision(speaker, code, speaker=speaker, channel=0) for code, speaker in people]
        if cuts:
            records = (
                {"start": 0, "recording": r, "supervisions": [s]} for r, s in zip(recordings, supervisions)
            )
            write_lines(root / f"cuts_{split}.jsonl", records)
        else:
            write_lines(root / "manifests" / f"x_recordings_{split}.jsonl.gz", recordings)
            write_lines(root / "manifests" / f"x_supervisions_{split}.jsonl.gz", supervisions)


def lhotse_cuts(root):
    lhotse(root, cuts=True)


def kaldi(root):
    for code, speaker, split in PEOPLE:
        write_text(root / code / split / "wav.scp", f"u{speaker} {clip(root.parent / f'{speaker}.wav')}\n")
        write_text(root / code / split / "utt2spk", f"u{speaker} {speaker}\n")


def stage_0(work, corpus, *sets):
    sets = ["frontend=mfcc", "systems=pswr-a", *sets]
    run(work, "--recipe", "folders", "--corpus", corpus, "--stop-stage", "0", sets=sets)
    parts = {split: read_data_dir(work / "data/folders" / split) for split in SPLITS}
    return {(u.language, u.speaker, split) for split, own in parts.items() for u in own}


@pytest.fixture
def listed(tmp_path):
    def read(corpus, languages=(), **options):
        place = {"scripts": ROOT / "local", "out_dir": tmp_path / "out"}
        return list_corpus(corpus=corpus, readers=READERS, languages=languages, options=options, **place)

    return read


def notes(tmp_path):
    return "\n".join(reader_notes(tmp_path / "out"))


def people(utterances):
    return {(u.language, u.speaker, u.split) for u in utterances}


LAYOUTS = [fleurs, mls, common_voice, spontaneous, audiofolder, audiofolder_csv, audiofolder_jsonl]
LAYOUTS += [nemo, lhotse, lhotse_cuts, kaldi]


@pytest.mark.parametrize("build", LAYOUTS)
def test_a_corpus_keeps_its_languages_speakers_and_splits(tmp_path, build):
    expected = build(tmp_path / "corpus") or set(PEOPLE)
    assert stage_0(tmp_path / "work", tmp_path / "corpus") == expected


def test_voxlingua_has_no_video_in_two_splits(tmp_path):
    for code, video, part in product(("de", "es"), range(5), range(2)):
        name = f"-{code}_video_{video}__U__S{part}---00{part}0.950-00{part}5.980.wav"
        clip(tmp_path / "vox" / ("dev" if (video, part) == (0, 0) else "") / code / name)
    found = stage_0(tmp_path / "work", tmp_path / "vox")
    assert {each for each in found if each[2] == "test"} == {
        (c, f"-{c}_video_0", "test") for c in ("de", "es")
    }
    assert len(found) == len({speaker for _, speaker, _ in found}) == 10
    assert Counter(language for language, _, split in found if split == "train") == {"de": 3, "es": 3}


@pytest.mark.parametrize("name", ["folders", "extend", "ogi_ts"])
def test_the_recipes_for_any_corpus_have_all_the_general_readers(name):
    readers = read_recipe(ROOT / "recipes" / f"{name}.toml")["readers"]
    assert tuple(readers[-len(GENERAL_READERS) :]) == GENERAL_READERS


def test_fleurs_answers_to_plain_codes_and_says_what_is_missing(listed, tmp_path):
    fleurs(tmp_path / "f")
    (tmp_path / "f/data/es_419/audio/train/20.wav").unlink()
    assert {(u.language, u.text) for u in listed(tmp_path / "f", ["es"])} == {("es", '"Ja.')}
    assert "1 recording(s) in" in notes(tmp_path)
    write_text(tmp_path / "packed/eu_es/audio/train.tar.gz", "")
    with pytest.raises(SublidError, match="only archives"):
        listed(tmp_path / "packed")


def test_common_voice_may_be_split_anew_and_names_what_lies_beside_it(listed, tmp_path):
    common_voice(tmp_path / "cv")
    clip(tmp_path / "cv/eu/a.wav")
    assert len(listed(tmp_path / "cv")) == 10
    assert "such as 14" in notes(tmp_path) and "are not used: eu" in notes(tmp_path)
    assert Counter(u.split for u in listed(tmp_path / "cv", splits="new")) == {"": 12}


def test_a_common_voice_delta_only_adds_to_training(listed, tmp_path):
    common_voice(tmp_path / "cv")
    before = people(listed(tmp_path / "cv"))
    delta = tmp_path / "cv/cv-corpus-18.0-delta-2024-06-14/de"
    write_text(delta / "validated.tsv", "client_id\tpath\tsentence_id\tsentence\tsentence_domain\n")
    for speaker in ("10", "13", "14", "new"):
        name = clip(delta / "clips" / f"{speaker}.mp3").name
        write_text(delta / "validated.tsv", f"{speaker}\t{name}\t7\tja\t\n")
    assert people(listed(tmp_path / "cv")) - before == {("de", "10", ""), ("de", "new", "")}


@pytest.mark.parametrize("column", ["clip", "filename", '"Filename"'])
def test_common_voice_durations_under_either_header(tmp_path, column):
    common_voice(tmp_path / "cv")
    folder = tmp_path / "cv/download de/cv-corpus-17.0/de"
    rows = "".join(f"1{number}train.mp3\t3600000\n" for number in range(3))
    write_text(folder / "clip_durations.tsv", f"{column}\tduration[ms]\n{rows}")
    place = {"scripts": ROOT / "local", "out_dir": tmp_path / "out"}
    found = list_corpus(corpus=folder, readers=["commonvoice"], max_hours=2, **place)
    assert Counter(u.split for u in found) == {"train": 2, "dev": 1, "test": 1}


def test_lhotse_times_and_channels(listed, tmp_path):
    call = recording("call.wav", 60, (0, 1))
    piped = recording("x", 60) | {"sources": [{"type": "command", "channels": [1], "source": "cat x"}]}
    side = supervision("a", "en", start=1, duration=2, channel=1)
    cuts = [
        {"start": 10, "recording": call, "supervisions": [side, side | {"id": "ub", "channel": [0, 1]}]},
        {"start": 12, "recording": call, "supervisions": [side | {"start": -1}]},
        {"start": 57, "recording": piped, "supervisions": [side | {"id": "uc"}]},
        {"start": 0, "recording": call | {"transforms": [{"name": "Speed"}]}, "supervisions": [side]},
        {"tracks": []},
    ]
    assert [u.audio for u in listed(write_lines(tmp_path / "cuts.jsonl.gz", cuts))] == [
        Source(f"{tmp_path}/call.wav", 11, 13, 1),
        Source(f"{tmp_path}/call.wav", 11, 13),
        Source("cat x |", 58, command=True),
    ]
    assert "1 perturbed" in notes(tmp_path) and "1 cut(s) that are mixed" in notes(tmp_path)
    wrong = cuts[0] | {"supervisions": [side | {"channel": 2}]}
    with pytest.raises(SublidError, match="no channel 2; lhotse counts from 0, and it has 0, 1"):
        listed(write_lines(tmp_path / "cuts.jsonl", [wrong]))
    with pytest.raises(SublidError, match="no recordings are beside it"):
        listed(write_lines(tmp_path / "supervisions.jsonl", [side]))


def test_a_nemo_manifest_as_editors_save_it(listed, tmp_path):
    path = tmp_path / "train.json"
    lines = ['{"audio_filepath": "a.wav", "label": "no", "offset": 1, "duration": 2}', ""]
    lines += ['{"audio_filepath": "b.wav", "label": "en", "duration": null, "speaker": NaN, "text": "Yes"}']
    path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert [(u.audio, u.language, u.split, u.text) for u in listed(path)] == [
        (Source(f"{tmp_path}/a.wav", 1, 3), "no", "", ""),
        (Source(f"{tmp_path}/b.wav"), "en", "", "Yes"),
    ]
    assert {u.speaker for u in listed(path)} == {""}
    path.write_text(lines[0] + "\n" + lines[2][:30])
    with pytest.raises(SublidError, match="line 2 is not one whole JSON object"):
        listed(path)


def test_nemo_placeholders_are_neither_languages_nor_words(listed, tmp_path):
    blank = {"offset": 0, "duration": None, "label": "infer", "text": "-", "num_speakers": None}
    for code, speaker, split in PEOPLE:
        record = blank | {"audio_filepath": f"{speaker}.wav", "speaker": speaker}
        write_text(tmp_path / "corpus" / code / f"{split}_manifest.json", json.dumps(record) + "\n")
    found = listed(tmp_path / "corpus")
    assert people(found) == set(PEOPLE)
    assert {(u.text, u.audio.start, u.audio.end) for u in found} == {("", 0, None)}
    with pytest.raises(SublidError, match="line 1 has no label or lang"):
        listed(tmp_path / "corpus/de/dev_manifest.json")


def test_nemo_translations_and_other_spellings_of_a_path(listed, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    records = [
        {"audio_filename": "a.wav", "source_lang": "de", "target_lang": "de", "text": "ja"},
        {"audio_filepath": "~/b.wav", "source_lang": "es", "target_lang": "de", "text": "nein"},
    ]
    found = listed(write_lines(tmp_path / "canary.json", records))
    assert {(u.audio.path, u.language, u.text) for u in found} == {
        (f"{tmp_path}/a.wav", "de", "ja"),
        (f"{tmp_path}/home/b.wav", "es", ""),
    }


@pytest.mark.parametrize("build, name", [(nemo, "dev_manifest.json"), (lhotse_cuts, "cuts_dev.jsonl")])
def test_a_broken_manifest_among_others_is_not_passed_over(listed, tmp_path, build, name):
    build(tmp_path / "corpus")
    (tmp_path / "corpus" / name).write_text("[\n")
    with pytest.raises(SublidError, match=f"{name}, line 1"):
        listed(tmp_path / "corpus")


def test_other_files_in_a_tree_do_not_change_how_it_is_read(listed, tmp_path):
    root = mock.language_folders(tmp_path / "corpus", noise, speakers=2, clips=1)
    plain = listed(root)
    write_text(root / "metadata.csv", "speaker,age\nen0,31\n")
    write_text(root / "en/metadata.csv", "file,length\n0,0.3\n")
    write_lines(root / "asr.json", [{"audio_filepath": "en/en0/0.wav", "text": "yes"}])
    write_lines(root / "diarize.json", [{"audio_filepath": "en/en0/0.wav", "label": "infer"}])
    assert listed(root) == plain


def test_an_ambiguous_tree_is_refused_until_the_user_decides(listed, tmp_path):
    for code, speaker in product(("de", "es"), "ab"):
        clip(tmp_path / "wrapped" / code / "wav" / f"{code}{speaker}" / "1.wav")
        clip(tmp_path / "beside" / {"de": "val"}.get(code, code) / speaker / "1.wav")
    with pytest.raises(SublidError, match=r"\(de, es\) has one and the same speaker, the folder 'wav'"):
        listed(tmp_path / "wrapped")
    for level, speakers in enumerate([{""}, {"wav"}, {"dea", "deb", "esa", "esb"}]):
        assert {u.speaker for u in listed(tmp_path / "wrapped", speaker_level=level)} == speakers
    with pytest.raises(SublidError, match="folder called val where a language .* languages=es,val"):
        listed(tmp_path / "beside")
    assert {u.language for u in listed(tmp_path / "beside", ["es", "val"])} == {"es", "val"}


def test_a_whole_corpus_in_one_language(listed, tmp_path):
    clip(tmp_path / "tree/train/ann/1.wav")
    write_text(tmp_path / "m.csv", "path,speaker,split\na.wav,ann,train\n")
    write_text(tmp_path / "data/train/wav.scp", "u a.wav\n")
    write_text(tmp_path / "data/train/utt2spk", "u ann\n")
    write_lines(tmp_path / "n.json", [{"audio_filepath": "a.wav", "speaker": "ann", "split": "train"}])
    for name in ("tree", "m.csv", "data", "n.json"):
        assert people(listed(tmp_path / name, language="no")) == {("no", "ann", "train")}
    for name in ("m.csv", "data", "n.json"):
        with pytest.raises(SublidError, match="reader_options.language=CODE"):
            listed(tmp_path / name)
    nemo(tmp_path / "two")
    with pytest.raises(SublidError, match="but it names de, es"):
        listed(tmp_path / "two", language="no")


def test_kaldi_directories_named_by_language(listed, tmp_path):
    for name in ("en", "es"):
        write_text(tmp_path / "data" / name / "wav.scp", f"u {name}.wav\n")
    assert people(listed(tmp_path / "data")) == {("en", "", ""), ("es", "", "")}
    write_text(tmp_path / "data/train_960/wav.scp", "u a.wav\n")
    with pytest.raises(SublidError, match="train_960 is not one language"):
        listed(tmp_path / "data")


def test_openslr_tamil_the_weather_set_and_unlisted_audio(listed, tmp_path):
    sets = {"65/line_index_female": "taf", "65/line_index_male": "tag", "61/es_es_line_index_weather": "esw"}
    for index, prefix in sets.items():
        clip(tmp_path / "slr" / index[:2] / "x" / f"{prefix}_1_2.wav")
        write_text(tmp_path / "slr" / f"{index}.tsv", f"{prefix}_1_2\tword\n")
    clip(tmp_path / "slr/61/arf_1_2.wav")
    assert people(listed(tmp_path / "slr")) == {("ta", "taf_1", ""), ("ta", "tag_1", ""), ("es", "esw_1", "")}
    assert "1 recording(s) are in no line_index" in notes(tmp_path)


def test_openslr_burmese_and_some_of_the_british_dialects(listed, tmp_path):
    clip(tmp_path / "slr/80/bur_7865_1.wav")
    write_text(tmp_path / "slr/80/line_index.tsv", "bur_7865_1\tword\n")
    for key in ("mif_02484_1", "nof_02484_1", "wem_1_1", "irm_1_1"):
        write_text(tmp_path / "slr/83/line_index_all.csv", f"EN0001, {key}, Yes, sir\n")
        if "02484" in key:
            clip(tmp_path / "slr/83" / key[:3] / f"{key}.wav")
    found = people(listed(tmp_path / "slr"))
    assert found == {("my", "bur_7865", ""), ("en", "mif_02484", ""), ("en", "nof_02484", "")}
    assert "no recording starts with irm, wem" in notes(tmp_path)


def test_a_whole_wsj0_has_no_speaker_in_two_splits(listed, tmp_path):
    parts = {"si_tr_s": "001", "sd_tr_s": "001", "sd_dt_05": "001", "sd_et_20": "001", "si_et_05": "440"}
    for number, (part, speaker) in enumerate([*parts.items(), ("si_dt_05", "440"), ("si_dt_20", "050")]):
        write_text(tmp_path / "wsj0/11-1.1/wsj0" / part / speaker / f"{speaker}c020{number}.wv1", "")
    found = Counter((u.speaker, u.split) for u in listed(tmp_path / "wsj0"))
    assert found == {("001", "train"): 4, ("440", "test"): 1, ("050", "dev"): 1}


def test_wsj_discs_in_upper_case_and_a_recording_on_two_of_them(listed, tmp_path):
    names = ["11-1.1/wsj0/si_tr_s/011/011c0201", "11-2.1/WSJ0/SI_TR_S/011/011C0201"]
    names += ["11-6.1/WSJ0/SI_DT_05/22G/22GC0201", "11-14.1/WSJ0/SI_ET_20/440/440C0401"]
    for name in names:
        write_text(tmp_path / "wsj0" / f"{name}.WV1", "")
    write_text(tmp_path / "wsj0/11-4.1/22GC0200.DOT", "as spoken (22GC0201)\n")
    write_text(tmp_path / "wsj0/11-4.1/22GC0200.PTX", "as prompted (22GC0201)\n")
    found = sorted((u.language, u.speaker, u.split, u.text) for u in listed(tmp_path / "wsj0"))
    assert found == [("en", "011", "train", ""), ("en", "22g", "dev", "as spoken"), ("en", "440", "test", "")]
