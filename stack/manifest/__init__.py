"""stack.yaml to frozen dataclasses, and back with comments kept."""
