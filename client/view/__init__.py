"""The live view: a page on loopback that shows sessions, and lets a person drive them."""
