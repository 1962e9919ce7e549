"""The resolvers. Each takes a Scene and returns the hunk's resolution, or None unless it is sure."""
