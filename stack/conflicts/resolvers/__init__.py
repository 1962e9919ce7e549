"""The resolvers. Each takes a HunkContext and returns None, or an Edit that says how sure it is."""
