"""N-gram models and phrases of several units."""
