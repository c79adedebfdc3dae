"""`index.db`: which conversations there are, where their messages lie, and their words."""
