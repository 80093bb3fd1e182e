"""python -m browserd.broker.chromium.keeper FOLDER LISTENER_FD BROWSER [FLAG...]

Standard input gives the broker's secret and then the clients', a line each. If the browser has a
proxy, two more give its listener's descriptor and its rules.
"""

import os
import signal
import sys

from . import child


def main() -> None:
    folder, listener, *command = sys.argv[1:]
    secrets = sys.stdin.readline().strip(), sys.stdin.readline().strip()
    proxy, rules = sys.stdin.readline().strip(), sys.stdin.readline().strip()
    if proxy:
        os.set_inheritable(int(proxy), False)
    # Held back until there is a browser to end, and then delivered.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        browser = child.spawn(command, int(listener))
    except OSError as error:
        sys.exit(error.strerror)
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        # Imported only now, so that the browser starts meanwhile.
        from .hub import Hub

        hub = Hub(browser, int(listener), *secrets)
        if proxy:
            from .notices import Notices
            from .proxy import Proxy

            Proxy(int(proxy), rules, Notices(hub.selector, hub.to_broker).post).start()
        hub.run(folder)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child.end(browser)


main()
