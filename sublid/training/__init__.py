"""Training loops over the archives."""
