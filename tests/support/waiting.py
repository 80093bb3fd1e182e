import time


def until(condition, seconds=20, what=None):
    """Polls, ever less often, until `condition` gives something true, and returns that."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"gave up waiting for {what or condition}"
        time.sleep(min(0.02 + waited / 5, 0.1))
    return value
