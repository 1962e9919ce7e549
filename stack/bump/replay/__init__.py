"""From a source stack to a candidate: what to pick, picking it, and the stops on the way."""
