"""Front ends: from audio to frames."""
