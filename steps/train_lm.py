#!/usr/bin/env python3
"""Stage 6: the thesis's n-grams, from freely decoded speech and from reference labels (3.7)."""

from pathlib import Path

import numpy as np

from sublid.arrays import Ints
from sublid.io.store import save_json
from sublid.lm.ngram import NGram, estimate
from sublid.lm.phrases import relabel, select_phrases
from sublid.lm.selection import telling_units
from sublid.running.files import archive, gather, parts_of, save_ngram, training_items
from sublid.running.run import Run
from sublid.running.step import Step, run_step
from sublid.systems.parts import lm_file
from sublid.systems.plan import PHONE, Tokenizer, tokenizers_of

METHODS = ("joint", "joint-lm", "decoupled-lm", "lm", "parallel-lm", "selected", "lexicon")


def train(run: Run, tokenizer: Tokenizer, folder: Path) -> None:
    settings, names = run.settings, parts_of(run).inventory(tokenizer).names.tolist()
    methods = {score.method for score in run.plan.scores if tokenizer in score.tokenizers}

    def write(kind: str, language: str, sequences: list[Ints], names: list[str]) -> NGram:
        ngram = estimate(sequences, len(names), settings.lm_order, settings.lm_smoothing)
        save_ngram(folder / lm_file(tokenizer, kind, language), ngram, names)
        return ngram

    def sequences(source: str, language: str) -> list[Ints]:
        units = archive(run, f"exp/{source}/{tokenizer.name}/units")
        return [units[item.id] for item in training_items(run, language) if item.id in units]

    if methods & {"joint", "joint-lm"}:
        source = "alignments" if tokenizer.kind == PHONE else "clusters"
        write("reference", tokenizer.language, sequences(source, tokenizer.language), names)
    shared = methods & {"lm", "parallel-lm", "selected", "lexicon"}
    languages = run.plan.languages if shared else [tokenizer.language] if "decoupled-lm" in methods else []
    decoded = {language: sequences("tokens", language) for language in languages}
    ngrams = [write("decoded", language, text, names) for language, text in decoded.items()]
    if "selected" in methods:
        frequencies = np.exp([ngram.log_prob[1 : len(names) + 1] for ngram in ngrams])
        save_json(
            folder / "lm" / tokenizer.name / "selected.json",
            telling_units(frequencies, settings.selected_share).tolist(),
        )
    if "lexicon" in methods:
        everything = [units for text in decoded.values() for units in text]
        limits = (settings.segment_length, settings.segment_candidates, settings.segment_min_count)
        words = select_phrases(everything, names, *limits).phrases
        save_json(folder / "lm" / tokenizer.name / "lexicon.json", words)
        spellings = names + ["+".join(names[unit] for unit in word) for word in words]
        for language, text in decoded.items():
            write("lexicon", language, relabel(text, words, len(names)), spellings)


def main(step: Step) -> None:
    folder = step.output("exp/lm")
    gather(step.map(train, tokenizers_of(step.plan.scores, *METHODS)), folder)


if __name__ == "__main__":
    run_step(main, __doc__)
