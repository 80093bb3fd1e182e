"""A browser's tabs and frames, and what can be read from them.

It may import `cdp`, `config`, `errors` and `policy`, and knows nothing of sessions or verbs.
"""
