"""The settings of a session, and the limits of its tenant. It may import `persistence`."""
