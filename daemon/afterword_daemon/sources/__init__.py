"""What Afterword reads: every kind of stored conversation, each behind `protocol.Source`."""
