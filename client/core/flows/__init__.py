"""The model of a flow, which `distill` and `recheck` share: its steps, and each step's effects.

Of `core`, it imports only `trace_format`.
"""
