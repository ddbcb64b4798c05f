"""From text to phones: cleaning, pronunciations, phone maps, and synthetic speech."""
