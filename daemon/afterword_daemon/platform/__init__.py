"""Every call that differs by operating system, and every call on which durability depends."""
