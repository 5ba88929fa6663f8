"""This build against the previous one of the same task."""
