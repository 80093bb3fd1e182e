"""The gRPC edge of the broker."""
