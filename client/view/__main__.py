"""The live view's process. It serves until it is stopped, or nobody has used it for a while."""

import threading
import time

from ..core.live_view import PORT_VARIABLE
from ..transport.background_servers import Job
from .server import Server

_IDLE_SECONDS = 30 * 60


def main() -> None:
    job = Job()
    try:
        server = Server(job.invocation, int(job.invocation().environment.get(PORT_VARIABLE) or 0))
    except (OSError, ValueError, OverflowError) as error:
        job.answer(error=f"its port cannot be used ({error}). Give another with --port.")
        job.end()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    job.answer(url=server.url)
    while not server.stopped.wait(2) and job.path.exists():
        # A tunnel was set up for it, and a new process would not know that address.
        if (
            not (server.watching or server.public_url)
            and time.monotonic() - server.last_used > _IDLE_SECONDS
        ):
            break
    job.end()


main()
