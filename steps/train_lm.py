#!/usr/bin/env python3
"""Stage 6: the thesis's n-grams, from freely decoded speech and from reference labels (3.7)."""

from sublid.training.scorers import fit_scorers
from sublid.workflow.command import run_step
from sublid.workflow.inputs import ALIGNMENTS, CLUSTERS, FEATURED_DATA, LANG, PHONES, TOKENS, UNITS
from sublid.workflow.step import Step

VERSION = 2


def main(step: Step) -> None:
    fit_scorers(step, "lm")


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, UNITS, PHONES, CLUSTERS, ALIGNMENTS, TOKENS, FEATURED_DATA], "lm")
