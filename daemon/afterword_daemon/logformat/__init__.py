"""DSH's log format: paths, frames, rows and the rules for v0 events. See docs/storage.md."""
