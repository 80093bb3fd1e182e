"""The `browserd` program: the broker and its administration."""

import contextlib
import glob
import os
import sys

import click

from browserd.v1 import admin_pb2 as api

from .. import sockets
from ..core.extras import importing_extra
from ..transport.connection import END_ALL_SECONDS, connect_locally
from ..transport.errors import Exit, NoBroker
from ..transport.home import Home
from ..transport.invocation import Invocation
from ..transport.spawning import wait_for_exit
from .output import show
from .program import Group, json_option, run, timeout_option, version_option
from .tokens import token


@click.group(cls=Group, epilog="browserd status\nbrowserd stop --end-sessions")
@json_option
@version_option
def browserd() -> None:
    """Run and administer the broker of $BROWSERD_HOME.

    `session start` launches one when it is needed, so this is seldom necessary.
    """


@browserd.command(
    epilog="browserd serve\nbrowserd serve --listen 127.0.0.1:7443 --config browserd.toml"
)
@click.option("--config", metavar="FILE", help="TLS, quotas and policy, in TOML.")
@click.option("--listen", metavar="HOST:PORT", help="Also serve tenants, who need tokens.")
@click.option("--etcd", metavar="URL", help="Join the fleet there. Commas separate several URLs.")
@click.pass_obj
def serve(invocation: Invocation, config: str | None, listen: str | None, etcd: str | None) -> None:
    """Run the broker in the foreground, until it is stopped."""
    home = Home.of(invocation)
    home.make()
    flags = [] if config is None else [f"--config={invocation.folder / config}"]
    flags += [f"--listen={listen}"] if listen else []
    if etcd is not None:
        with importing_extra("cluster"):
            import etcd3gw  # noqa: F401
            import obstore  # noqa: F401
        flags.append(f"--etcd={etcd or ','}")
    os.execv(sys.executable, home.broker_command() + flags)


@browserd.command(epilog="browserd status --json")
@json_option
@click.pass_obj
def status(invocation: Invocation) -> None:
    """Describe the running broker. Starts nothing, and exits 3 if there is none."""
    broker = connect_locally(invocation, start=False)
    reply = broker.call(broker.admin.GetStatus, api.GetStatusRequest())
    optional_fields = [name for name in ("listen", "broker", "draining") if getattr(reply, name)]
    facts = ("version", "pid", "address", *optional_fields, "sessions")
    show(invocation, reply, "\n".join(f"{name}: {getattr(reply, name)}" for name in facts))


@browserd.command(epilog="browserd stop\nbrowserd stop --end-sessions")
@click.option("--end-sessions", is_flag=True, help="Close every session's browser too.")
@json_option
@click.pass_obj
def stop(invocation: Invocation, end_sessions: bool) -> None:
    """Stop the broker. Its browsers live on, for the next broker to adopt."""
    prefix = sockets.warm_prefix(dict(os.environb), str(invocation.folder))
    for warm in glob.glob(f"{glob.escape(prefix)}*.sock"):
        # A warm client leaves when its socket has gone.
        with contextlib.suppress(FileNotFoundError):
            os.unlink(warm)
    try:
        # With None, a broker is started if the home has sessions, so that it can end them.
        broker = connect_locally(invocation, start=None if end_sessions else False)
    except NoBroker:
        return show(invocation, api.StopResponse(), "no broker was running")
    pid = broker.status().pid
    request = api.StopRequest(end_sessions=end_sessions)
    reply = broker.call(broker.admin.Stop, request, END_ALL_SECONDS if end_sessions else 0)
    wait_for_exit(pid)
    lines = [f"ended {name}" for name in reply.ended_sessions]
    lines += [f"kept {name}" for name in reply.kept_sessions]
    show(invocation, reply, "\n".join([*lines, "stopped the broker"]))


@browserd.command(epilog="browserd drain && browserd stop")
@json_option
@timeout_option
@click.pass_obj
def drain(invocation: Invocation) -> int:
    """In a fleet: take no more sessions, and leave these for other brokers to wake.

    Calls that are running get --timeout to finish, 30,000 by default. It exits 1 if a session had
    to be kept. Only a restart makes the broker take sessions again.
    """
    broker = connect_locally(invocation, start=False)
    request = api.DrainRequest(timeout_ms=invocation.timeout_ms)
    reply = broker.call(broker.admin.Drain, request, extra_seconds=None)
    lines = [f"moved {name}" for name in reply.moved_sessions]
    lines += [f"kept {name}: {why}" for name, why in sorted(reply.kept_sessions.items())]
    show(invocation, reply, "\n".join([*lines, "the broker takes no more sessions"]))
    return Exit.FAILED if reply.kept_sessions else Exit.OK


browserd.add_command(token)


def main() -> None:
    try:
        sys.exit(run(browserd, Invocation.of_this_process()))
    except KeyboardInterrupt:
        sys.exit(130)
