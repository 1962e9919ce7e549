"""Conflicts: their hunks and causes, and what can resolve them."""
