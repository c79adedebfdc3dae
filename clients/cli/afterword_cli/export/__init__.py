"""Feedback as files for training, for scripts and for spreadsheets."""
