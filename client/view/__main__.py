"""The live view's process. It serves until it is stopped, or nobody has needed it for a while."""

from ..core.live_view import PORT_VARIABLE
from ..transport.background_servers import Job
from .server import View

_IDLE_SECONDS = 30 * 60


def main() -> None:
    job = Job()
    try:
        port = int(job.invocation().environment.get(PORT_VARIABLE) or 0)
        view = View(job.invocation, port, job.path.with_suffix(".links"))
    except (OSError, ValueError, OverflowError) as error:
        job.answer(error=f"its port cannot be used ({error}). Give another with --port.")
        job.end()
    job.answer(url=view.links.owners_url)
    while not view.stopped.wait(2) and job.path.exists() and view.is_needed(_IDLE_SECONDS):
        pass
    # The ports are freed before the lock is, since the next view may need them for its links.
    view.close()
    job.end()


main()
