"""The one shape of a script in local/: it defines `read(request)` and calls `run_reader`."""

import argparse
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from sublid.corpus.caps import capped
from sublid.corpus.datadir import write_data_dir
from sublid.corpus.ids import with_safe_ids
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError, reported
from sublid.io.folders import walk_folders
from sublid.io.outputs import replacing
from sublid.io.paths import absolute

NOT_THIS_LAYOUT = 3
NOTES = "notes.txt"


class NotThisLayout(SublidError):
    """The corpus is of another kind. The message says what this reader looked for."""


@dataclass(frozen=True)
class Request:
    """What a reader is asked for. It may ignore `languages` and the caps, which are applied after it.

    `default_language` labels a corpus that does not name its language.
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
    notes: list[str] = field(default_factory=list)

    def wants(self, language: str) -> bool:
        return not self.languages or _composed(language) in self.languages

    def files(self) -> list[Path]:
        """Every file under the corpus folder that is not hidden."""
        folders = walk_folders(self.corpus) if self.corpus.is_dir() else ()
        return [path for _, files in folders for path in files]


def run_reader(
    read: Callable[[Request], Iterable[Utterance]],
    description: str | None,
    options: Mapping[str, str] | None = None,
) -> None:
    """Parses the command line, calls `read` and writes one Kaldi data directory.

    `read` gives each utterance any id that is unique in its language and stays the same from run to
    run, such as its path within the corpus. `options` holds the known keys and their defaults.
    """
    defaults = dict(options or {})
    request = _parse_arguments(description, defaults)
    with reported(), replacing(request.out_dir, "name another OUT_DIR", folder=True) as partial:
        request = replace(request, out_dir=partial)
        try:
            found = list(read(request))
        except NotThisLayout as error:
            print(error, file=sys.stderr)
            sys.exit(NOT_THIS_LAYOUT)
        if unknown := sorted(request.options.keys() - defaults.keys()):
            known = ", ".join(defaults) or "none"
            raise SublidError(f"{Path(sys.argv[0]).name} has no option {unknown[0]!r}; it has: {known}")
        utterances = capped(_selected(found, request), request.max_hours, request.max_clips, request.seed)
        write_data_dir(request.out_dir, utterances, root=request.out_dir)
        notes = "".join(f"{' '.join(note.split())}\n" for note in request.notes)
        (request.out_dir / NOTES).write_text(notes, encoding="utf-8", errors="backslashreplace")


def _parse_arguments(description: str | None, defaults: dict[str, str]) -> Request:
    known = ", ".join(f"{key}={value}" for key, value in defaults.items()) or "none"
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
        languages=tuple(map(_composed, args.languages)),
        options=defaults | dict(option.split("=", 1) for option in args.option),
        seed=args.seed,
        max_hours=args.max_hours,
        max_clips=args.max_clips,
        default_language=args.default_language,
    )


def _selected(found: list[Utterance], request: Request) -> list[Utterance]:
    """The wanted languages' utterances, under safe ids. A repeated entry is kept, for screening to report."""
    utterances = []
    for utterance in found:
        language, speaker, key = _composed(utterance.language), _composed(utterance.speaker), utterance.id
        if request.wants(language):
            utterances.append(replace(utterance, id=key, language=language, speaker=speaker))
    if not utterances:
        wanted = f" in {', '.join(request.languages)}" if request.languages else ""
        others = f"; it has {', '.join(sorted({u.language for u in found}))}" if found else ""
        raise SublidError(f"{request.corpus} has no recordings{wanted}{others}")
    return with_safe_ids(utterances)


def _composed(label: str) -> str:
    """Valid text, with one spelling for the accents that macOS stores decomposed."""
    text = label.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", text)
