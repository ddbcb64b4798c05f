"""From the audio of one recording, whole or still coming, to its verdict, shares and timeline."""
