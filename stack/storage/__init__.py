"""How a versioned record, and a cache entry, is stored."""
