"""Repairing a broken reference the way that upstream changed its own."""
