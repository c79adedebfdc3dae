"""Small utilities that every layer may use. Nothing here depends on sessions."""
