"""What replies and traces say: the grammar, events, console messages and the masking of secrets.

It may import `page.values` and `cdp`, and knows nothing of tabs.
"""
