"""Patching a folder or an installed package, and taking that back."""
