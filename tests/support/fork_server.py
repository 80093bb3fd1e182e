"""Imports the modules that its arguments name, and then runs commands in forks of itself.

Its standard input is a socket, which brings four descriptors for each command: a link, and the
command's standard streams. The link brings the command, and takes back its exit code.
"""

import gc
import importlib
import marshal
import os
import signal
import socket
import sys
import traceback

PROGRAMS = {"session": "browserd.client.warm.launcher", "browserd": "browserd.client.cli.admin"}


def run(streams, arguments, environment, folder, umask, seconds):
    """Gives the exit code, unless the program ends the process itself."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    # The client sets gRPC's variables as it is imported.
    imported = {name: value for name, value in os.environ.items() if name.startswith("GRPC_")}
    os.environ.clear()
    os.environ.update(imported | environment)
    os.chdir(folder)
    os.umask(umask)
    signal.alarm(seconds)
    sys.argv = arguments
    try:
        sys.modules[PROGRAMS[arguments[0]]].main()
    except SystemExit as ending:
        return ending.code or 0
    except BaseException:  # noqa: BLE001 - the test fails on the traceback.
        traceback.print_exc()
    return 1


def supervise(descriptor, *streams):
    """Runs one command in a child, and reports how that ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with socket.socket(fileno=descriptor) as link, link.makefile("rb") as incoming:
        command = marshal.loads(incoming.read())
        if not (child := os.fork()):
            os._exit(run(streams, *command))
        link.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def main():
    gc.disable()
    for module in [*PROGRAMS.values(), *sys.argv[1:]]:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=0)
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if not os.fork():
            try:
                supervise(*descriptors)
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


if __name__ == "__main__":
    main()
