"""`index.db`: which conversations there are, where their messages are, and their words."""
