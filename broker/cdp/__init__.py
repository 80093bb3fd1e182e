"""A minimal Chrome DevTools Protocol client, which sends calls and routes replies and events.

It may import `errors` and `policy`.
"""
