"""Import this before `grpc`, which reads these variables once, as it loads."""

import os

# gRPC's fork handlers can kill a child before that has run anything.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
# gRPC's log would reach the caller's stderr.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
