"""Starts bubblewrap in a network namespace whose only way out is the keeper's proxy.

A socket stays in the namespace where it was made. So the keeper's child enters a new one, makes the
proxy's listeners there, and sends them to the keeper before it becomes bubblewrap. No process
outside that namespace can connect to them.

Run as a program, this starts the command in its arguments in the same way, as a trial.
"""

import ctypes
import errno
import fcntl
import os
import signal
import socket
import struct
import sys

# Bubblewrap reads the filter of system calls from this descriptor.
FILTER_FD = 5
# The proxy's ports. Each browser has a loopback interface to itself, so they are always free.
PROXY_PORTS = (1080, 1081, 1082)
# The browser inherits only these variables, since it can show a tenant its own environment.
_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "LANG", "LANGUAGE", "TZ")

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
# These are from netdevice(7). The request is an ifreq that sets IFF_UP.
_SIOCSIFFLAGS, _LOOPBACK_UP = 0x8914, struct.pack("16sH22x", b"lo", 1)

# For each processor: its AUDIT_ARCH, the number of socket(2), and those of the calls to refuse.
# These are add_key, request_key and keyctl, since no namespace hides the broker's keyring, and
# io_uring_setup, which could make a socket without socket(2).
ARCHITECTURES = {
    "x86_64": (0xC000003E, 41, (248, 249, 250, 425)),
    "aarch64": (0xC00000B7, 198, (217, 218, 219, 425)),
}
# These are from seccomp(2): BPF operations, offsets in a seccomp_data, and what a filter returns.
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_FIRST_X32_CALL = 0x40000000


def _filter() -> bytes:
    """Returns a seccomp filter that allows only Unix and Internet sockets.

    A VSOCK socket would leave the namespace. By a netlink socket, Chromium would find that it has
    only loopback, and tell pages that they are offline.
    """
    architecture, socket_call, refused_calls = ARCHITECTURES[os.uname().machine]
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)
    # A jump says how many instructions to skip if its test holds, and how many if it does not.
    program = [(_LOAD, 0, 0, _ARCHITECTURE), (_JUMP_IF_EQUAL, 1, 0, architecture), refuse]
    program += [(_LOAD, 0, 0, _CALL), (_JUMP_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), refuse]
    for call in refused_calls:
        program += [(_JUMP_IF_EQUAL, 0, 1, call), refuse]
    program += [(_JUMP_IF_EQUAL, 1, 0, socket_call), allow, (_LOAD, 0, 0, _FIRST_ARGUMENT)]
    for family in (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6):
        program += [(_JUMP_IF_EQUAL, 0, 1, family), allow]
    program.append((_RETURN, 0, 0, _FAIL_WITH | errno.EAFNOSUPPORT))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)


def _enter_new_network() -> None:
    """Moves this process into new user and network namespaces, and turns their loopback on."""
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWUSER | _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb", buffering=0) as file:
            file.write(text.encode())
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, _LOOPBACK_UP)


def _become(command: list[str], descriptors: dict[int, int]) -> None:
    """Replaces this process with the command, which gets each descriptor under its key."""
    filter_reader, filter_writer = os.pipe()
    os.write(filter_writer, _filter())
    given = {0: os.open(os.devnull, os.O_RDONLY), FILTER_FD: filter_reader, **descriptors}
    # They are first copied to 10 or above, so that putting one in place cannot overwrite another.
    copies = {number: fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 10) for number, fd in given.items()}
    for number, copy in copies.items():
        os.dup2(copy, number)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    environment = {
        name: value
        for name, value in os.environ.items()
        if name in _VARIABLES or name.startswith("LC_")
    }
    os.execve(command[0], command, environment)


def spawn(command: list[str], descriptors: dict[int, int], listeners: int) -> tuple[int, list[int]]:
    """Starts bubblewrap's command in a process group and a network of its own.

    Returns its id, and the descriptors of that many listeners, on the first of `PROXY_PORTS`. If it
    cannot start, the child prints why and exits.
    """
    ours, theirs = socket.socketpair()
    if not (pid := os.fork()):
        step = "making user and network namespaces"
        try:
            os.setpgid(0, 0)
            _enter_new_network()
            made = [socket.create_server(("127.0.0.1", port)) for port in PROXY_PORTS[:listeners]]
            socket.send_fds(theirs, [b"."], [listener.fileno() for listener in made])
            step = f"running {command[0]}"
            _become(command, descriptors)
        except OSError as error:
            print(f"{step} failed: {error.strerror}", file=sys.stderr, flush=True)
        finally:
            os._exit(1)
    theirs.close()
    with ours:
        return pid, socket.recv_fds(ours, 1, listeners)[1]


if __name__ == "__main__":
    trial, _ = spawn(sys.argv[1:], {}, 1)
    code = os.waitstatus_to_exitcode(os.waitpid(trial, 0)[1])
    sys.exit(f"it was killed by {signal.Signals(-code).name}" if code < 0 else code)
