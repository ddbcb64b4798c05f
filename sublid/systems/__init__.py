"""Systems: which tokenizers, which score, which classifier."""
