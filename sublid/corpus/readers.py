"""The one list of the shipped readers, in the order in which they are tried on a corpus of unknown layout."""

_GENERAL = (
    "manifest",
    "kaldi",
    "commonvoice",
    "spontaneous",
    "fleurs",
    "mls",
    "voxlingua",
    "lhotse",
    "nemo",
    "audiofolder",
)
READERS = (*_GENERAL, "ildb", "ogi_ts", "timit", "wsj", "albayzin", "openslr", "folders")
GENERAL_READERS = (*_GENERAL, "folders")
