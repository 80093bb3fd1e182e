"""The names of the messages between the broker and a keeper's gate on writes."""

# These events say that the gate has refused a write, holds one, or has failed one that nobody
# answered in time.
WRITE_REFUSED = "Keeper.writeRefused"
WRITE_HELD = "Keeper.writeHeld"
WRITE_EXPIRED = "Keeper.writeExpired"
# This call sends or fails a held write. Its parameters are the write's `id`, and `approve`.
DECIDE_WRITE = "Keeper.decideWrite"
