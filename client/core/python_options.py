"""The options with which a Python program names its session and its broker."""

import os

from browserd.v1.session_pb2 import StartSessionRequest

from ..transport.invocation import Invocation, working_folder
from .lifecycle import StartOptions, start_request
from .misuse import Misuse
from .values import checked_timeout, require_name


class Options(StartOptions, total=False):
    """Those of `session start`, and where the broker is. None is the same as left out."""

    timeout_ms: int | None
    home: str | os.PathLike[str] | None
    address: str | None
    token: str | None


def read_options(name: str | None, options: Options) -> tuple[StartSessionRequest, dict[str, str]]:
    """Returns the request that starts the session, and the environment for its calls.

    The request has no name if the caller gave none.
    """
    if unknown := options.keys() - Options.__optional_keys__:
        raise Misuse(f"{min(unknown)} is not one of: {', '.join(Options.__annotations__)}")
    if name is None:
        name = os.environ.get("BROWSERD_SESSION") or None
    name = "" if name is None else require_name(name)
    environment = _environment(options)
    request = start_request(Invocation([], working_folder(), environment, 0), options)
    request.session = name
    request.timeout_ms = checked_timeout(options.get("timeout_ms") or 0)
    return request, environment


def _environment(options: Options) -> dict[str, str]:
    """Returns this process's variables, with the options' home, address and token applied."""
    environment = dict(os.environ)
    home, address, token = options.get("home"), options.get("address"), options.get("token")
    if home is not None:
        if address is not None:
            raise Misuse("home is for a local broker and address for a shared one; give one")
        environment |= {"BROWSERD_HOME": os.fspath(home), "BROWSERD_ADDRESS": ""}
    if chosen := environment.get("BROWSERD_HOME"):
        # A later change of the working folder must not lead to another broker.
        environment["BROWSERD_HOME"] = os.path.abspath(os.path.expanduser(chosen))
    if address is not None:
        environment["BROWSERD_ADDRESS"] = address
    if token is not None:
        environment["BROWSERD_TOKEN"] = token
    return environment
