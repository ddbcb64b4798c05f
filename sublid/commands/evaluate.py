"""`sublid evaluate`."""

import argparse
import sys
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from sublid.arrays import Floats
from sublid.commands.shared import add_job_option, add_model_option, in_order, open_model
from sublid.config.recipes import parse_assignments
from sublid.config.settings import Settings, make_settings
from sublid.corpus.inspection import inspect_audio
from sublid.corpus.listing import reader_notes
from sublid.corpus.marks import Marks
from sublid.corpus.readers import READERS
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.evaluation.exhibits import make_example
from sublid.evaluation.report import write_report
from sublid.evaluation.results import summarise, write_scores
from sublid.evaluation.tables import format_table
from sublid.evaluation.trials import with_sources
from sublid.features.views import Audio, Views, views_of, whole_item
from sublid.io.outputs import Output
from sublid.io.store import load_arrays, save_json
from sublid.items import Item
from sublid.models.manifest import MARKS
from sublid.stages.corpora import read_corpus, respellings

_OUTPUTS = ("results.json", "scores.tsv", "report.html")
_HEARD = "the model learnt from it"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_option(parser)
    add_job_option(parser)
    parser.add_argument(
        "--corpus", required=True, metavar="PATH", help="all of it is used, or its test set if it names one"
    )
    parser.add_argument(
        "--output", type=Path, default=Path("evaluation"), metavar="DIR", help="default: evaluation"
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a key of stage 0, or cut_seconds"
    )
    parser.add_argument(
        "--new-speakers", action="store_true", help="speakers named like the model's own are other people"
    )


@cache
def _marks(name: str) -> Marks | None:
    path = open_model(name).folder / MARKS
    return load_arrays(path, Marks) if path.exists() else None


def _score(
    folder: str, settings: Settings, utterance: Utterance
) -> list[tuple[Item, dict[str, Floats]]] | str:
    """The utterance and its cuts with their log posteriors, or why it cannot be read."""
    model, inspection = open_model(folder), inspect_audio(utterance, settings.allow_pipes)
    if inspection.reason:
        return inspection.reason
    if (marks := _marks(folder)) and marks.has_recording(utterance, inspection):
        return _HEARD
    utterance = replace(utterance, split="test", duration=inspection.duration)
    audio, scored = Audio(utterance, model.parts.frontend.sample_rate, settings.allow_pipes), []
    for item, blocks in views_of(whole_item(utterance), audio, Views(settings.cut_seconds)):
        verdicts = {system: model.verdict(system) for system in model.systems}
        for heard in model.ear(model.systems).hear(block[None] for block in blocks):
            for verdict in verdicts.values():
                verdict.add([heard])
        found = verdicts[model.choose_system(None)].close()
        log_posteriors = {system: verdict.leading().log_posteriors for system, verdict in verdicts.items()}
        scored.append(
            (replace(item, speech_seconds=found.speech_seconds, reason=found.reason or ""), log_posteriors)
        )
    return scored


def run(args: argparse.Namespace) -> int:
    model = open_model(args.model)
    defaults = {"readers": READERS, "max_hours": 5, "cut_seconds": model.manifest.cut_seconds}
    settings = make_settings(defaults | parse_assignments(args.set), "--set")
    if (args.output / "run.json").exists():
        raise SublidError(f"{args.output} holds a run's own results; choose another --output")
    outputs = [Output(args.output / name, "choose another --output") for name in _OUTPUTS]
    for output in outputs:
        output.check()
    with tempfile.TemporaryDirectory() as scratch:
        listed = read_corpus(
            str(Path(args.corpus).absolute()), settings, settings.languages, Path(scratch, "corpus")
        )
        warnings = reader_notes(Path(scratch, "corpus"))
    listed = [utterance for utterance in listed if utterance.split == "test"] or listed
    labels = respellings({utterance.language for utterance in listed}, model.languages)
    listed = [replace(u, language=labels.get(u.language, u.language)) for u in listed]
    utterances = [utterance for utterance in listed if utterance.language in model.languages]
    if others := sorted({utterance.language for utterance in listed} - set(model.languages)):
        warnings.append(
            f"The model has no {', '.join(others)}, so {len(listed) - len(utterances)} utterances are left out."
        )
    marks, total = _marks(args.model), len(utterances)
    if not marks and not model.manifest.files:  # format 1
        warnings.append(
            "This model has no marks of its training speech. If some of that is here, the results overstate accuracy."
        )
    elif marks and not args.new_speakers:
        utterances = [utterance for utterance in utterances if not marks.has_speaker(utterance.speaker)]
    if len(utterances) < total:
        warnings.append(
            f"{total - len(utterances)} of {total} utterances are left out because the model learnt from their "
            "speakers. If these are other people with the same names, add --new-speakers."
        )
    scored, readable, heard = [], [], 0
    for utterance, found in zip(
        utterances, in_order(partial(_score, args.model, settings), utterances, args)
    ):
        if found == _HEARD:
            heard += 1
        elif isinstance(found, str):
            print(f"dropped {utterance.audio.path}: {found}", file=sys.stderr)
        else:
            scored += found
            readable.append(replace(utterance, split="test", duration=found[0][0].duration))
    if heard:
        warnings.append(f"{heard} utterances are left out because the model learnt from those recordings.")
    if unreadable := len(utterances) - len(readable) - heard:
        warnings.append(f"{unreadable} unreadable utterances are left out.")
    if not scored:
        problem = f"{args.corpus} has no new, readable speech in the model's languages ({', '.join(model.languages)})."
        raise SublidError(" ".join([problem, *warnings]))
    items = with_sources([item for item, _ in scored], readable)
    log_posteriors = {system: np.array([rows[system] for _, rows in scored]) for system in model.systems}
    results = summarise(model.languages, items, log_posteriors, settings.cut_seconds) | {"warnings": warnings}
    figures, scores, report = (output.begin(folder=False) for output in outputs)
    save_json(figures, results)
    write_scores(scores, model.languages, items, log_posteriors)
    example = make_example(model, readable, settings.allow_pipes)
    write_report(report, results, model.languages, items, log_posteriors, example)
    for output in outputs:
        output.commit()
    print(f"{format_table(results)}\n\nResults: {args.output}")
    return 0
