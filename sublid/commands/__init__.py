"""The sub-commands of `sublid`."""
