"""Putting an edit, or a patch, into the patches that own its lines."""
