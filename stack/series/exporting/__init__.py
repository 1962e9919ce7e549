"""Keeping a folder of patch files in step with a stack."""
