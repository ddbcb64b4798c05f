"""Viterbi decoding, free or under an n-gram."""
