"""N-grams as ARPA text."""

import math
from collections.abc import Sequence

from sublid.lm.ngram import NGram


def format_arpa(ngram: NGram, names: Sequence[str]) -> str:
    """`<s>` and `</s>` are listed for the tools that require them, with no probability."""
    children, unit = ngram.children.tolist(), ngram.unit.tolist()
    log_prob, backoff = (ngram.log_prob / math.log(10)).tolist(), (ngram.backoff / math.log(10)).tolist()
    sections: list[list[str]] = []
    histories = {0: ""}
    while level := {
        node: f"{words} {names[unit[node]]}"
        for parent, words in histories.items()
        for node in range(children[parent], children[parent + 1])
    }:
        sections.append(
            [
                f"{log_prob[node]:.7f}\t{words[1:]}"
                + (f"\t{backoff[node]:.7f}" if children[node] < children[node + 1] else "")
                for node, words in level.items()
            ]
        )
        histories = level
    sections[0][:0] = ["-99\t<s>", "-99\t</s>"]
    lines = ["\\data\\", *(f"ngram {n}={len(section)}" for n, section in enumerate(sections, 1))]
    for n, section in enumerate(sections, 1):
        lines += ["", f"\\{n}-grams:", *section]
    return "\n".join([*lines, "", "\\end\\", ""])
