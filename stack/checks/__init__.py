"""Checks for the breakage that merges cleanly."""
