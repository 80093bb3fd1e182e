"""Starts the `session` program quickly, by handing each command to a process that is running.

`launcher` runs for every command, so it imports only `sockets`, unless it has to run the command
itself.
"""
