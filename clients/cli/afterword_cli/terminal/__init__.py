"""What commands share: choosing a session, printing, asking, and exit codes."""
