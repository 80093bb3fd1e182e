"""python -m browserd.broker.chromium.keeper FOLDER LISTENER_FD [BROWSER FLAG...]

Standard input gives a line each: the broker's secret, the clients', the network rules, and then
the descriptors of the proxy's two listeners. With no browser to launch, that last line is instead
the URL and the headers of the one to attach to, and the script that unhooks a frame, as JSON.
"""

import os
import signal
import sys

from . import child


def _keep_attached(folder: str, listener: int, secrets: list[str], rules: str, where: str) -> None:
    import json

    from ...policy import NetworkRules
    from .bridge import Bridge
    from .hub import Hub
    from .notices import Notices

    url, headers, unhook_script = json.loads(where)
    bridge = Bridge(url, headers, NetworkRules.decode(rules or "{}"))
    hub = Hub(bridge.browser, listener, *secrets)
    bridge.start(Notices(hub.selector, hub.to_broker).post)
    hub.stop_on(signal.SIGTERM)
    hub.run(folder)
    hub.run_in_every_frame(unhook_script)
    os._exit(0)


def main() -> None:
    folder, listener, *command = sys.argv[1:]
    *secrets, rules, last = (sys.stdin.readline().strip() for _ in range(4))
    if not command:
        return _keep_attached(folder, int(listener), secrets, rules, last)
    proxy_listeners = [*map(int, last.split())]
    for descriptor in proxy_listeners:
        os.set_inheritable(descriptor, False)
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
        if rules:
            from ...policy import NetworkRules
            from .notices import Notices
            from .proxy import Proxy

            proxy = Proxy(NetworkRules.decode(rules), Notices(hub.selector, hub.to_broker).post)
            for descriptor, is_plain in zip(proxy_listeners, (True, False), strict=True):
                proxy.start(descriptor, is_plain)
        hub.run(folder)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child.end(browser)


main()
