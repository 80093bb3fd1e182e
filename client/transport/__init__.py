"""Reaches a broker: channels, tokens, starting one on demand, and errors from gRPC statuses.

It imports nothing else of the client but `sockets`.
"""
