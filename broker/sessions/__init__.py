"""Named sessions: their records, their lifetimes and the order of their calls.

It may import `actions`, `inspection` and what is under them, and knows nothing of tokens.
"""
