"""A module for each command: its docstring is its help, `configure` adds its flags, `run` runs."""
