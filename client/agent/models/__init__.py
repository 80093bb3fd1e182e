"""Models behind the three common wire formats, by their official SDKs."""
