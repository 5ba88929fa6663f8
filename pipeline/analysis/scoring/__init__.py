"""Putting a fitted model to use: exporting it, and scoring an extract with it."""
