"""What is stored under refs/patchstack/, and the one way to change it."""
