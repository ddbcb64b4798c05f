"""What the folders above a recording say about its language, speaker and split."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from sublid.corpus.datadir import Labels
from sublid.corpus.reader import NotThisLayout, Request
from sublid.corpus.utterance import Utterance, split_named
from sublid.errors import SublidError
from sublid.io.folders import find_audio
from sublid.io.source import Source

OPTIONS = {"speaker_level": ""}
# Folders that other toolkits put files in, and that name no language or speaker.
CONTAINERS = ("data", "audio", "audios", "clips", "wav", "wavs", "manifests", "fbank")

Parts = tuple[str, ...]


def read_tree(root: Path, request: Request) -> list[Utterance]:
    """The audio in <language>/[<speaker>/], with splits above or just below the languages.

    A corpus that is said to be in one language has no folders for languages.
    """
    files = {path: path.parts[len(root.parts) :] for path in (find_audio(root) if root.is_dir() else [])}
    above = (request.language,) if request.language else ()
    placed = {path: (*above, *parts[:-1]) for path, parts in files.items() if above or len(parts) > 1}
    if not placed:
        raise NotThisLayout("audio files in a folder for each language, such as en/speaker1/a.wav")
    if loose := [path.name for path in files if path not in placed]:
        request.notes.append(f"{len(loose)} file(s) outside the language folders are not used: {loose[0]}")
    labels = _labels({folders: path for path, folders in reversed(placed.items())}, request)
    _check_plain(root, list(labels.values()), request)
    return [
        Utterance("/".join(files[path]), Source(str(path)), *labels[folders])
        for path, folders in placed.items()
    ]


def _labels(examples: dict[Parts, Path], request: Request) -> dict[Parts, Labels]:
    """By folder. `examples` has a file in each."""
    level = request.options["speaker_level"] or "1"
    if level not in ("0", "1", "2", "3"):
        raise SublidError(f"speaker_level is {level!r}; give 1, 2 or 3, or 0 if the speakers are unknown")

    def has_splits(depth: int) -> bool:
        return any(
            split_named(name) in ("train", "test") for each in examples for name in each[depth : depth + 1]
        )

    splits_above = not request.language and has_splits(0)
    below = next((depth for depth in range(1, max(1, int(level)) + 1) if has_splits(depth)), 0)
    labels = {}
    for parts, example in examples.items():
        folders, split = list(parts), ""
        if splits_above:
            split = split_named(folders.pop(0))
            if not split or not folders:
                raise SublidError(
                    f"{example} is out of place: beside a train or test folder, "
                    "all audio goes in <train, dev or test>/<language>/"
                )
        elif below and folders[below:] and split_named(folders[below]):
            split = split_named(folders.pop(below))
        speaker = folders[int(level)] if 0 < int(level) < len(folders) else ""
        labels[parts] = Labels(folders[0], speaker, split)
    return labels


def _check_plain(root: Path, labels: Sequence[Labels], request: Request) -> None:
    """Refuses a tree that can be read in two ways, unless the user has said which is meant."""
    speakers = defaultdict(set)
    for language, speaker, _ in labels:
        speakers[language].add(speaker)
    for language in sorted(speakers):
        if split_named(language) and not request.languages and not request.language:
            raise SublidError(
                f"{root} has a folder called {language} where a language should be. If it is a split, put the "
                "other audio in a folder called train. If it is a language, name all the languages with "
                f"--set languages={','.join(sorted(speakers))}"
            )
    everyone = set().union(*speakers.values())
    if request.options["speaker_level"]:
        return
    if request.language in everyone - {""}:
        raise SublidError(
            f"the option language says that all of {root} is {request.language}, but a folder of that name is "
            "inside it, where a speaker should be; give that folder as the corpus"
        )
    if len(speakers) > 1 and len(everyone) == 1 and all(everyone):
        raise SublidError(
            f"in {root}, every language ({', '.join(sorted(speakers))}) has one and the same speaker, the folder "
            f"{min(everyone)!r}. If that is one person, add --set reader_options.speaker_level=1. "
            "If the speakers' folders are inside it, set that option to 2, and if the speakers are unknown, to 0"
        )
