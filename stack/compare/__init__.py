"""What became of a change in another tree, and what upstream did between two bases."""
