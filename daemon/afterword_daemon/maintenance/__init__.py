"""Looking after a home as a whole: checking, repairing and copying it."""
