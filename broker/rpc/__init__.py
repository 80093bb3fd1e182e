"""The gRPC edge of the broker.

It may import all of the broker, and is the only package that imports gRPC.
"""
