"""The recorder that collects a corpus as the thesis does (chapter 2)."""
