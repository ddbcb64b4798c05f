#!/usr/bin/env python3
"""Stage 0: runs the corpus's reader in local/, and lists the utterances in OUT/all."""

from pathlib import Path

from sublid.corpus.bulk import in_bulk
from sublid.corpus.datadir import write_data_dir
from sublid.corpus.listing import reader_notes, watched_paths
from sublid.io.paths import absolute
from sublid.stages.corpora import read_corpus
from sublid.workflow.claim import data_folder
from sublid.workflow.command import run_step
from sublid.workflow.step import Step

VERSION = 2


@in_bulk()
def main(step: Step) -> None:
    folder, settings = step.output(), step.settings
    corpus = str(absolute(step.options["corpus"])) if "corpus" in step.options else ""
    languages = (*settings.languages, *settings.outside_languages) if settings.languages else ()
    utterances = read_corpus(corpus, settings, languages, folder / "read")
    write_data_dir(folder / "all", utterances, root=folder)
    for note in reader_notes(folder / "read"):
        step.warn(note)
    for reader in settings.readers:
        if reader.endswith(".py"):
            step.watch(Path(reader))
    outside = [utterance for utterance in utterances if not utterance.audio.path.startswith(f"{folder}/")]
    ours = (step.run.parent, data_folder(step.run).parent) if step.run else (step.out,)
    for each in filter(None, (corpus, *settings.train_corpora.values())):
        for path in watched_paths(each, outside, settings.reader_options, ours):
            step.note(f"file:{path}")
    count = len({utterance.language for utterance in utterances})
    step.say(f"{len(utterances)} utterances in {count} language{'s' * (count != 1)}")


if __name__ == "__main__":
    run_step(main, __doc__, [], "corpus", {"corpus": "the corpus, unless the recipe makes its own speech"})
