"""Several brokers as one: who owns each session, in etcd, and what moves with it, in a store.

Only a broker that is told to join a fleet imports this. docs/fleet.md gives the reasoning.

It may import all of the broker except `rpc`.
"""
