"""Steps, their records and their jobs."""
