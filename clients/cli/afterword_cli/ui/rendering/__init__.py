"""Turns what an agent wrote into trees that the transcript element of the JavaScript client shows.

The page asks over HTTP and an editor through `afterword render`, so both show the same thing.
No markup is ever made: text stays a string in the tree, and becomes a text node.
"""
