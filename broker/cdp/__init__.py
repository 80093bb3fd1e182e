"""The Chrome DevTools Protocol, as far as matching replies to calls.

It may import `errors` and `policy`.
"""
