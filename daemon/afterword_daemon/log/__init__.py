"""Afterword's own logs: their format, the write-ahead log, and recovery."""
