"""Kills the processes of a home that a test has started, each by its id."""

import contextlib

import psutil

from .waiting import until


def kill(*processes):
    processes = [psutil.Process(one) if isinstance(one, int) else one for one in processes]
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()

    def dead(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(lambda: all(map(dead, processes)))


def children(cli, kind):
    found = []
    for child in psutil.Process(cli.browser_pid()).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [child] * (kind in " ".join(child.cmdline()))
    assert found
    return found


def keeper(cli):
    return next(
        up
        for up in psutil.Process(cli.browser_pid()).parents()
        if "chromium.keeper" in " ".join(up.cmdline())
    )


def everything(cli):
    """As when the power goes: all are stopped before any dies, so that none can react."""
    family = [psutil.Process(cli.broker_pid()), top := keeper(cli), *top.children(recursive=True)]
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.suspend()
    kill(*family)


FAULTS = {
    "browser": lambda cli: kill(cli.browser_pid()),
    "keeper": lambda cli: kill(keeper(cli)),
    "machine": everything,
}
