"""Utterances, data directories and speaker splits."""
