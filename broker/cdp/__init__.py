"""The Chrome DevTools Protocol, as far as matching replies to calls."""
