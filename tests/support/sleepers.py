"""Makes many sleeping sessions, faster than starting a browser for each would."""

import json
import shutil


def multiply(top, name, count):
    """Copies a hibernated session of the home or tenant at `top`, and returns the copies' names.

    A copy has none of Chromium's own files, so it gets its login from the checkpoint.
    """
    (original,) = top.glob(f"sessions/{name}.*")
    names = [f"{name}{number:03}" for number in range(count)]
    for copy in names:
        (folder := top / "sessions" / f"{copy}.0").mkdir()
        for path in original.glob("checkpoint*"):
            shutil.copy(path, folder)
        record = json.loads((original / "record.json").read_text())
        (folder / "record.json").write_text(json.dumps(record | {"name": copy}))
    return names


def drop_summary(top, name):
    """Leaves a session's record as a release that knows no summary would write it."""
    (path,) = top.glob(f"sessions/{name}.*/record.json")
    record = json.loads(path.read_text())
    del record["summary"]
    path.write_text(json.dumps(record))
