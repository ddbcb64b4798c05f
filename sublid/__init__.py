"""Spoken language identification."""
