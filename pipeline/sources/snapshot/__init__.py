"""Copying the needed tables out of PostgreSQL."""
