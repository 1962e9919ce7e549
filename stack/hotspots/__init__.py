"""Where conflicts keep coming from, across bumps, and what would make the next one cheaper."""
