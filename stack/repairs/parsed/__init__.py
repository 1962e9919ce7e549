"""Repairs in the languages that tree-sitter reads. None is sure, since types are not followed."""
