"""What Afterword writes: the write-ahead log, session logs, and their recovery."""
