"""The clients of the broker's API. Every `session` command imports this, so it imports nothing."""
