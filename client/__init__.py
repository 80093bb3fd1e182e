"""The clients of the broker's API. Every `session` command imports this, so it stays light."""

import os

# gRPC reads these once, as it loads. Its fork handlers can kill a child before it has run anything,
# and its log would reach the caller's stderr.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
