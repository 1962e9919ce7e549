"""Changing a stack: drops, folds and moves, and putting an edit into the patches that own its lines."""
