"""The work of each RPC on a session. It may import `call_queue`, and the folders below that."""
