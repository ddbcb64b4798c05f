"""Audio files, Kaldi archives and text tables."""
