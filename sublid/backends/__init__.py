"""From scores and statistics to languages."""
