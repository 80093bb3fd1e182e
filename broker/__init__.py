"""The broker: keeps named browsers alive, and serves them over gRPC.

It shares only `browserd.v1` with the client, and never imports that.
"""
