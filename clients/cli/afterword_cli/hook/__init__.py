"""The program that agents run at their hook events."""
