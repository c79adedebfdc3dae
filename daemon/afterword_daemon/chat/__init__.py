"""Apps' message lists, in the forms of OpenAI's and Anthropic's APIs, to events and back. No I/O.

A list is split into `pieces` by its format's module. `outline` sums up the log so far, `alignment`
says how the pieces relate to it, and `writing` makes the events. `stored` is one piece in a log.
"""
