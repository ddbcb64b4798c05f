#!/usr/bin/env python3
"""Stage 1: fixes the audio's band, and fits the front end on the start of some training recordings."""

from collections.abc import Iterator
from dataclasses import replace

from sublid.arrays import Floats
from sublid.corpus.audio_keys import audio_key
from sublid.corpus.ids import chance, digest
from sublid.corpus.inspection import needs_telephone_band
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.features.frontend import frontend_class
from sublid.features.views import opening
from sublid.features.voicing import fit_voicing
from sublid.io.ledger import checksum, files_under, read_json
from sublid.io.store import save_json
from sublid.items import in_blocks
from sublid.stages.features import DESCRIPTION, IDENTITY, SAMPLE
from sublid.stages.inspections import inspect_data
from sublid.workflow.command import run_step
from sublid.workflow.inputs import DATA
from sublid.workflow.step import Step

VERSION = 2
SAMPLE_SECONDS, CLIP_SECONDS = 180, 20


def choose_sample(step: Step, utterances: list[Utterance]) -> list[Utterance]:
    """Keeps the last fit's recordings while none is changed or tested on, so that the features stay valid."""
    training = sorted(
        (u for u in utterances if u.split == "train"), key=lambda u: chance(step.settings.seed, u.id)
    )
    if not training:
        raise SublidError("the front end is fitted on training speech; give a data directory named train")
    sample = next(
        in_blocks(training, lambda utterance: min(utterance.duration, CLIP_SECONDS), SAMPLE_SECONDS)
    )
    earlier = None if step.call.fresh else read_json(step.out / SAMPLE)
    if earlier and earlier["seed"] == step.settings.seed and 2 * len(earlier["audio"]) >= len(sample):
        usable = {
            audio_key(utterance.audio): utterance for utterance in utterances if utterance.split != "test"
        }
        if all(key in usable for key in earlier["audio"]):
            return [usable[key] for key in earlier["audio"]]
    return sample


def main(step: Step) -> None:
    folder, settings, utterances = step.output(), step.settings, step.utterances()
    inspections = inspect_data(step, utterances)
    utterances = [replace(utterance, duration=inspections[utterance.id].duration) for utterance in utterances]
    telephone = settings.bandwidth == "telephone"
    if settings.bandwidth == "auto" and needs_telephone_band(utterances, inspections):
        telephone = True
        step.warn(
            "Some language's audio is narrow-band, so the model hears only 300 to 3400 Hz of any audio."
        )
    used: list[Utterance] = []

    def sample(rate: int) -> Iterator[Floats]:
        used[:] = choose_sample(step, utterances)
        return (opening(utterance, CLIP_SECONDS, rate, settings.allow_pipes) for utterance in used)

    kind = frontend_class(settings.frontend)
    description = kind.fit(settings, {"kind": settings.frontend, "telephone": telephone}, sample, folder)
    for path in kind.outside_files(settings):
        step.watch(path)
    analysis = {key: value for key, value in description.items() if key not in kind.reading_keys}
    description = {**description, **fit_voicing(kind(description, folder), sample)}
    (folder / IDENTITY).write_text(digest(analysis, *map(checksum, files_under(folder))))
    save_json(folder / DESCRIPTION, description)
    if used:
        save_json(folder / SAMPLE, {"seed": settings.seed, "audio": [audio_key(u.audio) for u in used]})


if __name__ == "__main__":
    run_step(main, __doc__, [DATA], "frontend")
