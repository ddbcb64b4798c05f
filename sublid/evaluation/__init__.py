"""Metrics, results and the report."""
