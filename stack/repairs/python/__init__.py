"""The repairs that need to understand Python."""
