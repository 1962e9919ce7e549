"""Python. `source` offers it through the protocol; the checker also keeps the richer `facts`."""
