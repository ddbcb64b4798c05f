"""The folders through which the steps talk."""
