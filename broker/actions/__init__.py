"""The verbs of Act, and the wait for what they cause."""
