"""What the coding agents' sources share.

An agent's module turns each record into `parts`. The `assembler` numbers them as `drafts` of our
events, which are also the locators. `lines` does that for a growing file, on its current branch.
"""
