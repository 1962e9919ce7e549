"""The languages that tree-sitter reads. A grammar is loaded when the first file needs it."""
