"""Putting the parts that a host names into its files, checking them, and taking them out again."""
