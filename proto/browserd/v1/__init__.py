"""The gRPC API, generated from the .proto files beside it by scripts/generate."""
