"""Readers for the files that declare requirements. Each turns one kind of file into `Declared`."""
