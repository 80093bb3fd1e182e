"""The broker: keeps named browsers alive, and serves them over gRPC."""
