"""Getting a stack: from a range, from a history with merges, or from patch files."""
