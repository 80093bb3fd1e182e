"""What a session stores on disk, and how it is read back. It imports none of its siblings."""
