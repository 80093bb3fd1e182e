"""Who is calling, and what is theirs.

It may import `sessions` and what is under it, but not `vault`.
"""
