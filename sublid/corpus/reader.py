"""The one shape of a script in local/: it defines `read(request)` and calls `run_reader`."""

import argparse
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from sublid.corpus.bulk import in_bulk
from sublid.corpus.caps import capped
from sublid.corpus.datadir import write_data_dir
from sublid.corpus.ids import with_safe_ids
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError, reported
from sublid.io.folders import walk_folders
from sublid.io.outputs import replacing
from sublid.io.paths import absolute
from sublid.languages import matching_labels

NOT_THIS_LAYOUT = 3
NOTES = "notes.txt"
ONE_LANGUAGE = "if all of it is one language, say which with --set reader_options.language=CODE"


class NotThisLayout(SublidError):
    """The corpus is of another kind. The message says what this reader looked for."""


@dataclass(frozen=True)
class Request:
    """What a reader is asked for. It may ignore `languages` and the caps, which are applied after it.

    `default_language` labels a corpus that does not name its language. `language` is set, and is the
    default too, when the user says that the whole corpus is in one language.
    Whatever a reader appends to `notes` ends up among the results' warnings.
    """

    corpus: Path
    out_dir: Path
    languages: tuple[str, ...] = ()
    options: dict[str, str] = field(default_factory=dict)
    seed: int = 0
    max_hours: float = 0.0
    max_clips: int = 0
    default_language: str = ""
    language: str = ""
    notes: list[str] = field(default_factory=list)
    _walked: list[Path] = field(default_factory=list, repr=False)  # shared by the readers that are tried

    def wants(self, language: str) -> bool:
        return not self.languages or _composed(self.language or language) in self.languages

    def label(self, language: str) -> str:
        """The spelling that was asked for, such as `es`, of a language that a publisher calls `es_419`."""
        asked = matching_labels(language, self.languages) if self.languages else []
        return asked[0] if len(asked) == 1 else language

    def wanted(self, parts: Sequence[Path], language_of: Callable[[Path], str]) -> list[Path]:
        """Those of a corpus's parts, each in one language, that are worth reading."""
        if wanted := [part for part in parts if self.wants(language_of(part))]:
            return wanted
        present = ", ".join(dict.fromkeys(self.language or language_of(part) for part in parts))
        raise SublidError(f"{self.corpus} has none of {', '.join(self.languages)}; it has {present}")

    def find(self, pattern: str, depth: int) -> list[Path]:
        """What matches in the corpus folder, or up to `depth` folders below it, and is not hidden."""
        found = (path for level in range(depth + 1) for path in self.corpus.glob("*/" * level + pattern))
        inside = len(self.corpus.parts)
        return sorted(
            path
            for path in found
            if not any(part.startswith((".", "__MACOSX")) for part in path.parts[inside:])
        )

    def note_other_folders(self, recognised: Iterable[Path], name: str) -> None:
        """Names the folders that lie beside the `recognised` ones, lest a language be lost unseen."""
        used = {path.relative_to(self.corpus).parts[:1] for path in recognised}
        others = [path.name for path in self.find("*", 0) if path.is_dir() and (path.name,) not in used]
        if others and () not in used:
            self.notes.append(
                f"these folders are not laid out as {name}, and are not used: {', '.join(others)}"
            )

    def files(self) -> list[Path]:
        """Every file under the corpus folder that is not hidden."""
        if not self._walked and self.corpus.is_dir():
            self._walked.extend(path for _, files in walk_folders(self.corpus) for path in files)
        return list(self._walked)


Read = Callable[[Request], Iterable[Utterance]]


def run_reader(read: Read, description: str | None, options: Mapping[str, str] | None = None) -> None:
    """Parses the command line, calls `read` and writes one Kaldi data directory.

    `read` gives each utterance any id that is unique in its language and stays the same from run to
    run, such as its path within the corpus. `options` holds the known keys and their defaults.
    """
    defaults = dict(options or {})
    request = _parse_arguments(description, defaults)
    with reported(), replacing(request.out_dir, "name another OUT_DIR", folder=True) as partial:
        try:
            utterances = apply_reader(
                read, Path(sys.argv[0]).name, defaults, replace(request, out_dir=partial)
            )
        except NotThisLayout as error:
            print(error, file=sys.stderr)
            sys.exit(NOT_THIS_LAYOUT)
        write_data_dir(partial, utterances, root=partial)


@in_bulk()
def apply_reader(read: Read, name: str, defaults: Mapping[str, str], request: Request) -> list[Utterance]:
    """The wanted utterances within the caps. The reader's notes go to a file in `request.out_dir`.

    Every reader takes the option `language`. One that lists it among its `defaults` gives it its own meaning.
    """
    language = "" if "language" in defaults else request.options.get("language", "")
    request = replace(
        request,
        languages=tuple(map(_composed, request.languages)),
        options={**defaults, **request.options},
        default_language=language or request.default_language,
        language=language,
        notes=[],
    )
    found = list(read(request))
    known = dict.fromkeys([*defaults, "language"])
    if unknown := sorted(request.options.keys() - known.keys()):
        raise SublidError(f"{name} has no option {unknown[0]!r}; it has: {', '.join(known)}")
    if language and len(named := sorted({utterance.language for utterance in found})) > 1:
        raise SublidError(
            f"the option language says that all of {request.corpus} is {language}, but it names "
            f"{', '.join(named)}; drop the option, or give one language's part of the corpus"
        )
    utterances = capped(_selected(found, request), request.max_hours, request.max_clips, request.seed)
    notes = "".join(f"{' '.join(note.split())}\n" for note in request.notes)
    request.out_dir.mkdir(parents=True, exist_ok=True)
    (request.out_dir / NOTES).write_text(notes, encoding="utf-8", errors="backslashreplace")
    return utterances


def _parse_arguments(description: str | None, defaults: dict[str, str]) -> Request:
    known = ", ".join(f"{key}={value}" for key, value in ({"language": ""} | defaults).items())
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--languages", nargs="*", action="extend", default=[], metavar="LANGUAGE", help="keep only these")
    add("--default-language", default="", metavar="LANGUAGE", help="for a corpus that does not name its own")
    add("--option", action="append", default=[], metavar="KEY=VALUE", help=known.replace("%", "%%"))
    add("--max-hours", type=float, default=0.0, metavar="H", help="hours a language (0: no cap)")
    add("--max-clips", type=int, default=0, metavar="N", help="clips a speaker (0: no cap)")
    add("--seed", type=int, default=0, metavar="S", help="decides what the caps keep")
    add("paths", nargs="*", metavar="CORPUS OUT_DIR", help="the corpus, and the data directory to write")
    args = parser.parse_args()
    if not args.paths:
        args.languages, args.paths = args.languages[:-2], args.languages[-2:]
    if len(args.paths) != 2:
        parser.error("give CORPUS and OUT_DIR")
    if not all("=" in option for option in args.option):
        parser.error("an --option is KEY=VALUE")
    if not (args.max_hours >= 0 and args.max_clips >= 0):
        parser.error("a cap cannot be negative")
    return Request(
        corpus=absolute(args.paths[0]),
        out_dir=absolute(args.paths[1]),
        languages=tuple(args.languages),
        options=dict(option.split("=", 1) for option in args.option),
        seed=args.seed,
        max_hours=args.max_hours,
        max_clips=args.max_clips,
        default_language=args.default_language,
    )


def _selected(found: list[Utterance], request: Request) -> list[Utterance]:
    """The wanted languages' utterances, under safe ids. A repeated entry is kept, for screening to report."""
    utterances = []
    for utterance in found:
        language, speaker = _composed(request.language or utterance.language), _composed(utterance.speaker)
        if request.wants(language):
            is_same = language == utterance.language and speaker == utterance.speaker
            utterances.append(
                utterance if is_same else replace(utterance, language=language, speaker=speaker)
            )
    if not utterances:
        wanted = f" in {', '.join(request.languages)}" if request.languages else ""
        others = f"; it has {', '.join(sorted({u.language for u in found}))}" if found else ""
        raise SublidError(f"{request.corpus} has no recordings{wanted}{others}")
    return with_safe_ids(utterances)


@lru_cache(maxsize=1 << 16)
def _composed(label: str) -> str:
    """Valid text, with one spelling for the accents that macOS stores decomposed."""
    text = label.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", text)
