"""The workflow of a bump, and the records that it keeps."""
