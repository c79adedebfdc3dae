"""Compares an app's message list with its stored log, and plans the events that the log lacks."""
