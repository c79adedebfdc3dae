"""Session logs: finding, indexing, reading and writing them. Knows nothing of feedback."""
