"""The project that uses the fork: its pins, assumptions and dependencies."""
