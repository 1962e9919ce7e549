"""Patch files as text: reading them, and writing them."""
