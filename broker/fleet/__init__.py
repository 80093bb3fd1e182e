"""Makes several brokers act as one, with session owners in etcd and session data in a store.

Only a broker that is told to join a fleet imports this. docs/fleet.md gives the reasoning.

It may import all of the broker except `rpc`.
"""
