"""The requests that pages make, and the routes and emulation that change them.

It may import `page.storage` and `page.reporting`, and knows nothing of tabs.
"""
