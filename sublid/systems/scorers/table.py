"""The table of scorers. A row's code is imported only when that scorer is used."""

from typing import NamedTuple

from sublid.systems.tokenizers import PHONE, SUBWORD


class Row(NamedTuple):
    """`code` names a subclass of `Scorer`, as module:class. `kind` is its kind of unit.

    `reads` says which tokenizers it gets: that of `each` language, `one` (`tokenizer_language`), the
    `parallel` ones (the `channel_` settings), the `pooled` one, or none but the front end's `embeddings`
    or its own `labels`. A scorer of those labels gives log-posteriors, on which nothing more is fitted.
    """

    code: str
    kind: str
    reads: str


_HERE = "sublid.systems.scorers"
SCORERS = {
    "pswr-a": Row(f"{_HERE}.thesis:Acoustic", SUBWORD, "each"),
    "pswr-al": Row(f"{_HERE}.thesis:Joint", SUBWORD, "each"),
    "pswr-ld": Row(f"{_HERE}.thesis:DecoupledLm", SUBWORD, "each"),
    "pswr-lj": Row(f"{_HERE}.thesis:JointLm", SUBWORD, "each"),
    "swrlm": Row(f"{_HERE}.thesis:BackEndLm", SUBWORD, "one"),
    "p-swrlm": Row(f"{_HERE}.thesis:ParallelLm", SUBWORD, "parallel"),
    "ppr-a": Row(f"{_HERE}.thesis:Acoustic", PHONE, "each"),
    "ppr-al": Row(f"{_HERE}.thesis:Joint", PHONE, "each"),
    "ppr-ld": Row(f"{_HERE}.thesis:DecoupledLm", PHONE, "each"),
    "ppr-lj": Row(f"{_HERE}.thesis:JointLm", PHONE, "each"),
    "prlm": Row(f"{_HERE}.thesis:BackEndLm", PHONE, "one"),
    "p-prlm": Row(f"{_HERE}.thesis:ParallelLm", PHONE, "parallel"),
    "pd-phm": Row(f"{_HERE}.paper:Phonotactic", PHONE, "each"),
    "pdphm": Row(f"{_HERE}.paper:Constrained", PHONE, "each"),
    "pdphm-s": Row(f"{_HERE}.paper:ConstrainedPhrases", PHONE, "each"),
    "swrlm-selected": Row(f"{_HERE}.outlook:SelectedLm", SUBWORD, "one"),
    "swrlm-lexicon": Row(f"{_HERE}.outlook:LexiconLm", SUBWORD, "one"),
    "linear-units": Row(f"{_HERE}.linear:UnitLinear", SUBWORD, "pooled"),
    "linear-encoder": Row(f"{_HERE}.linear:EmbeddingLinear", SUBWORD, "embeddings"),
    "ready-made": Row(f"{_HERE}.labels:OwnLabels", SUBWORD, "labels"),
    "extended": Row(f"{_HERE}.extended:AddedLanguages", SUBWORD, "labels"),
}
