"""Fits scorers on a step's training speech."""

import shutil
from collections import defaultdict
from pathlib import Path

from sublid.arrays import Floats, Ints
from sublid.io.store import load_json
from sublid.stages.archives import archive
from sublid.stages.features import speech_of
from sublid.systems.scorers.base import Rows, Scorer, VectorScorer
from sublid.systems.tokenizers import PHONE, Tokenizer
from sublid.workflow.job import Job
from sublid.workflow.step import Step


class ArchivedTraining:
    """The `Training` of scorers whose files go to `folder`, read from a job's inputs."""

    def __init__(self, job: Job, folder: Path) -> None:
        self._job, self._folder, self._speech = job, folder, speech_of(job)
        self.settings, self.parts = job.settings, self._speech.parts

    def path(self, name: str) -> Path:
        return self._folder / name.partition("/")[2]

    def decoded(self, tokenizer: Tokenizer, language: str) -> list[Ints]:
        units = archive(self._job, "tokens", f"{tokenizer.name}/units")
        return [units[item.id] for item in self._speech.training(language)]

    def reference(self, tokenizer: Tokenizer) -> list[Ints]:
        kind = "alignments" if tokenizer.kind == PHONE else "clusters"
        units = archive(self._job, kind, f"{tokenizer.name}/units")
        return [units[item.id] for item in self._speech.training(tokenizer.language) if item.id in units]

    def text(self, tokenizer: Tokenizer) -> tuple[list[Ints], list[str]]:
        names = load_json(self._job.input("pronunciations") / tokenizer.name / "summary.json")["phones"]
        return list(archive(self._job, "pronunciations", f"{tokenizer.name}/text").values()), names

    def rows(self, scorer: VectorScorer) -> Rows:
        raise LookupError("only steps/train_linear.py has vectors to fit on")

    def hold_out(self, scorer: VectorScorer, scores: Floats) -> None:
        raise LookupError("only steps/train_linear.py keeps cross-validated scores")

    def warn(self, message: str) -> None:
        raise LookupError("only steps/train_linear.py keeps warnings")


def _fit(job: Job, scorers: list[Scorer], folder: Path) -> None:
    training = ArchivedTraining(job, folder / "made")
    for scorer in scorers:
        scorer.fit(training)


def fit_scorers(step: Step, kind: str) -> None:
    """Fits those whose `folder` is `kind`. Scorers of one tokenizer share a shard, and so their n-grams."""
    folder, groups = step.output(), defaultdict(list)
    for scorer in step.plan.scorers:
        if scorer.folder == kind and type(scorer).fit is not Scorer.fit:
            for part in scorer.split():
                groups[part.tokenizers].append(part)
    for shard in step.map(_fit, [groups[tokenizers] for tokenizers in sorted(groups)]):
        if (shard / "made").exists():
            shutil.copytree(shard / "made", folder, dirs_exist_ok=True)
