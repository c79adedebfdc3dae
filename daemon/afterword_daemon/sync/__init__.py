"""Keeps the index, the imported feedback and the kept copies up to date with the agents' files."""
