"""N-gram models and multi-unit segments."""
