"""Runs, steps, records and jobs."""
