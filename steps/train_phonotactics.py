#!/usr/bin/env python3
"""Stage 6: the paper's phone segments, and its k-TSS models over phones and over those."""

from sublid.training.scorers import fit_scorers
from sublid.workflow.command import run_step
from sublid.workflow.inputs import LANG, PRONUNCIATIONS
from sublid.workflow.step import Step

VERSION = 1


def main(step: Step) -> None:
    fit_scorers(step, "phonotactics")


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, PRONUNCIATIONS], "phonotactics")
