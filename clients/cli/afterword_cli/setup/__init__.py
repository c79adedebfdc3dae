"""Installs a host's parts in its files, checks them, and uninstalls them."""
