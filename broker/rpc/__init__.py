"""The broker's gRPC servers, interceptors and services.

It may import all of the broker, and is the only package that imports gRPC.
"""
