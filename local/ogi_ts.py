#!/usr/bin/env python3
"""Reads the stories (before the tone) of OGI-TS, LDC94S17 or LDC2006S35, with their .ptlola phone labels.

The languages are en de hi ja zh es unless others are asked for (fa fr ko ta vi). A call is a speaker.
experiment=chapter3 or chapter4 picks the thesis's sizes. train_list, dev_list and test_list are files
that name a call a line (en084, or its file name) and replace that split.
labels=FOLDER adds labels that are kept outside the corpus.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sublid.corpus.ids import digest
from sublid.corpus.phone_labels import with_silence
from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import SPLITS, Utterance
from sublid.errors import SublidError
from sublid.io.folders import walk_folders
from sublid.io.source import Source
from sublid.io.text import parse_seconds, read_fields, read_lines
from sublid.io.transcripts import Span

OPTIONS = {"experiment": "chapter3", "labels": "", **{f"{split}_list": "" for split in SPLITS}}
# By the first two letters of a language's English name, which start its files' names.
CODES = {"en": "en", "ge": "de", "hi": "hi", "ja": "ja", "ma": "zh", "sp": "es"}
OTHER_CODES = {"fa": "fa", "fr": "fr", "ko": "ko", "ta": "ta", "vi": "vi"}
TEST_STORIES = 20
CHAPTER3_STORIES = 50
CHAPTER4_STORIES = {"en": 130, "de": 81, "hi": 179, "ja": 65, "zh": 78, "es": 89}
CALL = r"([a-z]{2})[a-z]*[-_ ]*(\d+)"
STORY = re.compile(CALL + r"(?:stb|(?:-\w)?\.story-bt)", re.IGNORECASE)

Call = tuple[str, int]


def read(request: Request) -> Iterator[Utterance]:
    files = request.files()
    stories = by_call(files, ".wav")
    if not stories:
        raise NotThisLayout("stories named like en084stb.wav or ENcall-84-G.story-bt.wav")
    if request.options["labels"]:
        files += [path for _, own in walk_folders(request.corpus / request.options["labels"]) for path in own]
    labels = by_call(files, ".ptlola")
    calls = sorted(call for call in stories if call[0] in (request.languages or CODES.values()))
    splits = listed_splits(request, calls) or thesis_splits(request, calls, labelled=set(labels))
    for (language, number), split in splits.items():
        speaker = f"{language}{number:04d}"
        phones = read_labels(labels[language, number]) if (language, number) in labels else ()
        audio = Source(str(stories[language, number]))
        yield Utterance(f"story{number}", audio, language, speaker, split, phones=phones)


def call_of(match: re.Match[str] | None) -> Call | None:
    codes = CODES | OTHER_CODES | {"de": "de", "zh": "zh", "es": "es"}
    return (codes[match[1].lower()], int(match[2])) if match and match[1].lower() in codes else None


def by_call(files: Iterable[Path], suffix: str) -> dict[Call, Path]:
    found = ((call_of(STORY.fullmatch(path.stem)), path) for path in files if path.suffix.lower() == suffix)
    return {call: path for call, path in found if call}


def listed_splits(request: Request, calls: list[Call]) -> dict[Call, str]:
    """The user's lists. Without a train_list, every call that is not listed trains."""
    listed: dict[Call, str] = {}
    for split in SPLITS:
        name = request.options[f"{split}_list"]
        lines = [line for line in read_fields(request.corpus / name) if line[1][0][0] != "#"] if name else []
        if name and not lines:
            raise SublidError(f"{request.corpus / name} names no calls")
        for where, fields in lines:
            call = call_of(re.match(CALL, Path(" ".join(fields)).name, re.IGNORECASE))
            if call is None:
                raise SublidError(f"{where}: name a call like en084 or ENcall-84-G.story-bt.wav")
            if listed.setdefault(call, split) != split:
                raise SublidError(f"{where}: this call is also in the {listed[call]} list")
    if not listed:
        return {}
    wanted = {language for language, _ in calls}
    if absent := sorted(call for call in listed.keys() - set(calls) if call[0] in wanted):
        language, number = absent[0]
        request.notes.append(f"{len(absent)} listed call(s) have no story, such as {language} {number}")
    rest = "" if request.options["train_list"] else "train"
    splits = {call: listed.get(call, rest) for call in calls if listed.get(call, rest)}
    if not listed.keys() & splits.keys():
        raise SublidError(f"the split lists name none of the stories in {request.corpus}")
    return splits


def thesis_splits(request: Request, calls: list[Call], labelled: set[Call]) -> dict[Call, str]:
    """Both experiments get the same test stories. Labelled stories train first, for the phone systems."""
    experiment = request.options["experiment"]
    if experiment not in ("chapter3", "chapter4"):
        raise SublidError(f"experiment is chapter3 or chapter4, not {experiment!r}")
    request.notes.append("the split is ours, not the thesis's: only its sizes are known")
    splits: dict[Call, str] = {}
    for language in sorted({language for language, _ in calls}):
        own = sorted((call for call in calls if call[0] == language), key=lambda c: digest(request.seed, *c))
        wanted = CHAPTER3_STORIES if experiment == "chapter3" else CHAPTER4_STORIES.get(language, len(own))
        num_test = min(
            TEST_STORIES, max(1, round(len(own) * TEST_STORIES / (TEST_STORIES + CHAPTER3_STORIES)))
        )
        train = sorted(own[num_test:], key=lambda call: call not in labelled)[:wanted]
        splits |= dict.fromkeys(own[:num_test], "test") | dict.fromkeys(train, "train")
        if language in CHAPTER4_STORIES and (len(train), num_test) != (wanted, TEST_STORIES):
            request.notes.append(
                f"{language} has {len(train)} training and {num_test} test stories, "
                f"where the thesis has {wanted} and {TEST_STORIES}"
            )
    return splits


def read_labels(path: Path) -> tuple[Span, ...]:
    header = re.match(r".*?MillisecondsPerFrame:\s*(\S+).*?END OF HEADER", "".join(read_lines(path)), re.S)
    if not header:
        raise SublidError(f"{path} lacks the lines 'MillisecondsPerFrame: N' and 'END OF HEADER'")
    frame_seconds = parse_seconds(header[1], str(path)) / 1000
    spans, in_header = [], True
    for where, fields in read_fields(path):
        if in_header:
            in_header = fields != ["END", "OF", "HEADER"]
        elif len(fields) < 3:
            raise SublidError(f"{where}: a line is 'start end label'")
        else:
            start, end = (parse_seconds(field, where) * frame_seconds for field in fields[:2])
            spans.append((start, end, fields[2]))
    return with_silence(spans)


if __name__ == "__main__":
    run_reader(read, __doc__, OPTIONS)
