"""Reading source code: one protocol, and a module for each language."""
