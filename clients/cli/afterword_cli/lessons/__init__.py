"""The work behind `afterword lesson`."""
