"""Unattended rebuilds: which extracts are due, and which build is the latest."""
