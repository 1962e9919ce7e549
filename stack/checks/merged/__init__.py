"""Merges that were clean and may be wrong, in any language. Each finding is a decision for review."""
