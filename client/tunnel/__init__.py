"""A loopback CDP port for a session on a shared broker."""
