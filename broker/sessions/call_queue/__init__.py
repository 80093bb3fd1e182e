"""The queue in which the calls on one session take turns. It may import `lifetime`."""
