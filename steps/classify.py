#!/usr/bin/env python3
"""Stage 9: each system's log posteriors, and in OUT/utt2lang the language that `sublid identify` would name."""

from pathlib import Path

import numpy as np

from sublid.corpus.datadir import write_keyed
from sublid.corpus.utterance import Utterance
from sublid.features.voicing import hears_voice
from sublid.io.archive import write_archive
from sublid.io.audio import stream_audio
from sublid.io.store import load_json, save_json
from sublid.io.text import escape
from sublid.items import WHOLE, in_blocks
from sublid.stages.archives import write_symbols
from sublid.stages.features import speech_of
from sublid.stages.scores import NOVELTY, REASONS, score_matrix
from sublid.systems.decisions import Decider
from sublid.systems.names import main_system
from sublid.systems.windows import reason_for_no_answer
from sublid.workflow.command import run_step
from sublid.workflow.inputs import BIAS, CLASSIFIERS, FEATURED_DATA, LANG, SCORES
from sublid.workflow.job import Job
from sublid.workflow.step import Step

VERSION = 2


def find_voiceless(job: Job, utterances: list[Utterance], folder: Path) -> None:
    frontend = speech_of(job).frontend
    streams = (
        (u.id, stream_audio(u.audio, frontend.sample_rate, job.settings.allow_pipes)) for u in utterances
    )
    save_json(folder / "voiceless.json", [key for key, audio in streams if not hears_voice(frontend, audio)])


def reasons_of(step: Step, novelty: dict[str, float]) -> dict[str, str]:
    """By utterance, why no language is named. Where the front end keeps silence, the test audio is listened to."""
    speech, voiceless = speech_of(step), set()
    if speech.frontend.keeps_silence:
        tested = (utterance for utterance in step.utterances() if utterance.split == "test")
        for shard in step.map(find_voiceless, list(in_blocks(tested, lambda _: 1, 200))):
            voiceless.update(load_json(shard / "voiceless.json"))
    reasons = {
        item.id: reason_for_no_answer(
            0 if item.id in voiceless else item.speech_seconds, novelty.get(item.id, 0)
        )
        for item in speech.items
        if item.view == WHOLE
    }
    return {key: reason for key, reason in reasons.items() if reason}


def main(step: Step) -> None:
    folder, speech, plan = step.output(), speech_of(step), step.plan
    write_symbols(folder / "languages.txt", plan.languages)
    items, answers = [item for item in speech.spoken if speech.is_scored(item)], {}
    raw = {scorer.name: score_matrix(step, "scores", scorer.name, items) for scorer in plan.scorers if items}
    seconds = np.array([item.speech_seconds for item in items])
    decider = Decider(speech.parts, plan.systems, step.settings.remove_bias)
    novelty = load_json(step.input("scores") / NOVELTY)
    if decider.doubter and items:
        novelty = dict(zip((item.id for item in items), decider.novelty(raw, seconds).tolist()))
    save_json(folder / REASONS, reasons := reasons_of(step, novelty))
    for name in plan.system_names:
        rows = list(zip(items, decider.log_posteriors(name, raw, seconds))) if items else []
        write_archive(folder / name, ((item.id, row) for item, row in rows))
        if name == main_system(plan.system_names):
            named = ((item, row) for item, row in rows if item.view == WHOLE and item.id not in reasons)
            answers = {item.id: escape(plan.languages[row.argmax()]) for item, row in named}
    write_keyed(folder / "utt2lang", answers)


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, BIAS, CLASSIFIERS, SCORES, FEATURED_DATA], "posteriors")
