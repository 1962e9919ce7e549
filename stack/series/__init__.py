"""Patch files: import, export, and apply to an installed package."""
