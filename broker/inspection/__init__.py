"""The replies to Inspect and ExportHar.

It may import `page` and what is under it, but not `actions`.
"""
