"""The `afterword` command. Its Python names are private; commands and flags are its interface."""
