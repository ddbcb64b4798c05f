"""The one list of the shipped readers, in the order in which they are tried on a corpus of unknown layout."""

READERS = (
    "manifest",
    "kaldi",
    "commonvoice",
    "ildb",
    "ogi_ts",
    "timit",
    "wsj",
    "albayzin",
    "openslr",
    "folders",
)
GENERAL_READERS = (*READERS[:3], READERS[-1])
