#!/usr/bin/env python3
"""Stage 6: the paper's phone segments, and its k-TSS models over phones and over segments."""

from pathlib import Path

from sublid.errors import SublidError
from sublid.io.store import load_json, save_json
from sublid.lm.ngram import estimate
from sublid.lm.phrases import relabel, select_phrases
from sublid.running.files import archive, gather, save_ngram
from sublid.running.run import Run
from sublid.running.step import Step, run_step
from sublid.systems.parts import phonotactic_file
from sublid.systems.plan import Tokenizer, tokenizers_of


def train(run: Run, block: tuple[Tokenizer, bool], folder: Path) -> None:
    tokenizer, joined = block
    settings, path = run.settings, folder / phonotactic_file(tokenizer, joined)
    names = load_json(run.input("data/pronunciations") / tokenizer.name / "summary.json")["phones"]
    text = list(archive(run, f"data/pronunciations/{tokenizer.name}/text").values())
    if joined:
        threshold = settings.segment_thresholds.get(tokenizer.language, "0")
        if not threshold.isdecimal():
            raise SublidError(
                f"segment_thresholds.{tokenizer.language} = {threshold}: expected a whole number"
            )
        limits = (
            settings.segment_length,
            settings.segment_candidates,
            settings.segment_min_count,
            int(threshold),
        )
        found = select_phrases(text, names, *limits, barrier=0)
        if not found.phrases:
            raise SublidError(
                f"no phone sequence of '{tokenizer.language}' occurs {found.threshold} times, so there are no "
                f"segments; add text with texts.{tokenizer.language}, or lower segment_min_count or segment_thresholds"
            )
        save_json(path.with_suffix(".json"), found.phrases)
        counts = {
            "threshold": found.threshold,
            "candidates": found.num_candidates,
            "segments": len(found.phrases),
        }
        save_json(path.with_name("summary.json"), counts)
        text = relabel(text, found.phrases, len(names))
        names = names + ["+".join(names[phone] for phone in segment) for segment in found.phrases]
    save_ngram(
        path, estimate(text, len(names), settings.phonotactic_order, settings.phonotactic_smoothing), names
    )


def main(step: Step) -> None:
    folder, scores = step.output("exp/phonotactics"), step.plan.scores
    blocks = [(tokenizer, False) for tokenizer in tokenizers_of(scores, "phonotactic", "constrained")]
    blocks += [(tokenizer, True) for tokenizer in tokenizers_of(scores, "constrained-segments")]
    gather(step.map(train, blocks), folder)


if __name__ == "__main__":
    run_step(main, __doc__)
