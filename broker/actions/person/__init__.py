"""Passes a person's input on from the live view, and notes for the trace what they did.

`delivery` is the way in. It uses `input` and `browsing`, and those use `pickers`, `notes` and
`controls`.
"""
