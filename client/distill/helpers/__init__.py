"""The code that a distilled script carries with it. Each module is copied in if the script uses it.

A module imports nothing of browserd, and shares its names with the script.
"""
