"""Converts stored messages to and from the forms that models' APIs and chat templates take."""
