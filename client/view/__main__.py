"""The live view's process. It serves until it is stopped, or nobody has used it for a while."""

import threading
import time

from ..transport.background_servers import Job
from .server import Server

_IDLE_SECONDS = 30 * 60


def main() -> None:
    job = Job()
    server = Server(job.invocation)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    job.answer(url=server.url)
    while not server.stopped.wait(2) and job.path.exists():
        if not server.watching and time.monotonic() - server.last_used > _IDLE_SECONDS:
            break
    job.end()


main()
