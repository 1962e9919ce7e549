"""The rules about references. Each takes one reference and yields what is wrong with it."""
