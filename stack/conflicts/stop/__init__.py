"""A conflict that waits for a person: what is offered, and what they did."""
