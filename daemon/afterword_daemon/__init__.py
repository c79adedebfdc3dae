"""The Afterword daemon. Its Python names are private; the protocol is its interface."""
