"""Identifies many inputs: from lists, into tables, and across interruptions."""
