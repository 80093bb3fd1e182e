"""The tenants of a shared broker: their tokens, quotas, rate limits, audit log and metrics.

It may import `sessions` and what is under it, but not `vault`.
"""
