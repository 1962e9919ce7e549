"""Running the fork's own build and tests, and judging each failure against the baselines."""
