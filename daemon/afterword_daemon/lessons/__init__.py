"""Lessons, their checks, suggestions for new ones, and delivery to agents."""
