#!/usr/bin/env python3
"""Stage 0: runs the corpus's reader in local/, and lists the utterances in data/NAME/corpus/all."""

from pathlib import Path

from sublid.corpus.datadir import write_data_dir
from sublid.corpus.listing import reader_notes, watched_paths
from sublid.io.ledger import file_state
from sublid.running.corpora import read_corpus
from sublid.running.records import digest
from sublid.running.step import Step, run_step


def main(step: Step) -> None:
    folder, settings = step.output("data/corpus"), step.settings
    languages = (*settings.languages, *settings.outside_languages) if settings.languages else ()
    utterances = read_corpus(step.corpus, settings, languages, folder / "read")
    write_data_dir(folder / "all", utterances, root=folder)
    for note in reader_notes(folder / "read"):
        step.warn(note)
    for reader in settings.readers:
        if reader.endswith(".py"):
            step.watch(Path(reader))
        else:
            step.note(f"script:local/{reader}.py")
    outside = [utterance for utterance in utterances if not Path(utterance.audio.path).is_relative_to(folder)]
    ours = (step.exp.parent, step.data.parent)
    for corpus in filter(None, (step.corpus, *settings.train_corpora.values())):
        for path in watched_paths(corpus, outside, settings.reader_options, ours):
            step.watch(path)
    # Audio that changes under the same name must reach the next step too.
    states = [file_state(Path(utterance.audio.path)) for utterance in outside]
    (folder / "audio_state").write_text(digest(repr(states).encode()) + "\n")
    step.say(
        f"{len(utterances)} utterances in {len({utterance.language for utterance in utterances})} languages"
    )


if __name__ == "__main__":
    run_step(main, __doc__)
