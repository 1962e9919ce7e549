"""What was decided in a bump, and who has accepted it."""
