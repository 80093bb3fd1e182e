"""The launching, adoption, sleep and end of a session's browser. It may import `settings`."""
