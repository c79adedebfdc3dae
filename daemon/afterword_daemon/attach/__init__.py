"""Other homes, read in place and never written."""
