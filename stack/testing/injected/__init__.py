"""Files that run in the fork's own Python, which may be old and has none of our libraries."""
