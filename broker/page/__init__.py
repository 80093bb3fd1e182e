"""A browser's tabs and frames, and what can be read from them."""
