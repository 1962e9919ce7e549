"""Moving production: the gate, rollback points, and the remote."""
