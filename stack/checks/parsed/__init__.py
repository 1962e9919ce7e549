"""References in the languages that tree-sitter reads, under one set of rules."""
