"""The resolvers. Each takes a HunkContext and returns None, or a Proposal that says how sure it is."""
