"""A history with merges, read as a linear stack that ends in the same tree."""
