"""Recipes and settings."""
