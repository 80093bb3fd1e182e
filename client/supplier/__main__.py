"""Answers a session's requests for local files, until the session ends or nobody uses it."""

import threading
import time
from pathlib import Path

from browserd.v1.files_pb2 import SuppliedFile, SupplyFilesRequest

from ..core import local_files, supplying
from ..transport.background_servers import Job
from ..transport.connection import connect
from ..transport.errors import Failure

_LONG_POLL_SECONDS = 60
_RETRY_SECONDS = 0.03
_CHECK_SECONDS = 1
# After this long with no command and no request the supplier exits, and the next command starts
# another.
_IDLE_SECONDS = 30 * 60


class Supplier:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._invocation = job.invocation()
        self.folders_file = supplying.folders_file_of(self._invocation, job.session)
        self._folders, _ = supplying.read_folders_file(self.folders_file)
        self._last_supplied = 0.0

    def supply(self) -> None:
        """Answers requests for files, and returns when the session or its broker has gone.

        While a command is still starting the session, a failed call is retried instead.
        """
        files: list[SuppliedFile] = []
        while True:
            # This is read first, since the start may finish just after the call has failed.
            is_starting = supplying.is_starting(self.folders_file)
            try:
                files = self._exchange(files)
            except Failure:
                if not is_starting:
                    return
                time.sleep(_RETRY_SECONDS)

    def _exchange(self, files: list[SuppliedFile]) -> list[SuppliedFile]:
        """Hands over `files`, waits for more requests, and returns the answers to those."""
        broker = connect(self._invocation, start=False)
        request = SupplyFilesRequest(session=self._job.session, sites=self._folders, files=files)
        answers, remaining_bytes = [], local_files.MAX_BYTES
        for file_request in broker.call(
            broker.browser.SupplyFiles, request, _LONG_POLL_SECONDS
        ).wanted:
            if file_request.site in self._folders:
                answer = local_files.response_for(
                    Path(self._folders[file_request.site]), file_request.path
                )
                # The answers must fit in one request to the broker, so the rest are left for a
                # later call.
                if (remaining_bytes := remaining_bytes - len(answer.data)) < 0:
                    break
                answer.id = file_request.id
                answers.append(answer)
                self._last_supplied = time.time()
        return answers

    def is_needed(self) -> bool:
        """Returns whether the list of folders is unchanged, and the supplier was used recently."""
        idle_seconds = time.time() - max(self._last_supplied, self._job.last_requested_at())
        return (
            supplying.version_of(self.folders_file) == self._job.version
            and idle_seconds < _IDLE_SECONDS
        )


def main() -> None:
    """Supplies files in a thread, and exits when that ends or the supplier is not needed."""
    job = Job()
    supplier = Supplier(job)
    thread = threading.Thread(target=supplier.supply, daemon=True)
    thread.start()
    # The supplier has no port, so its URL is that of the file which lists its folders.
    job.answer(url=supplier.folders_file.as_uri())
    while thread.is_alive() and supplier.is_needed():
        thread.join(_CHECK_SECONDS)
    job.end()


main()
