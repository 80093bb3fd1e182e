"""Named sessions: their records, their lifetimes and the order of their calls."""
