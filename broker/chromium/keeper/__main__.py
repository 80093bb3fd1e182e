"""The keeper's entry point.

Usage: python -m browserd.broker.chromium.keeper FOLDER LISTENER_FD [BROWSER FLAG...]

Standard input has four lines: the broker's secret, the secret for other CDP clients, the network
rules, and a line of numbers. Those are the id for the first held write, how many listeners to make
for the proxy in a confined browser's network, and the descriptors of an unconfined browser's. If
there is no browser to launch, the last line is instead a JSON list: the URL and the headers of the
browser to attach to, and the script that removes our hooks from a frame.
"""

import os
import signal
import sys

from . import child


def _keep_attached(
    folder: str, listener: int, secrets: list[str], rules: str, attach_json: str
) -> None:
    """Serves a browser that is already running, and undoes our hooks in its frames on leaving."""
    import json

    from ...policy import NetworkRules
    from .bridge import Bridge
    from .hub import Hub
    from .notices import Notices

    url, headers, unhook_script = json.loads(attach_json)
    bridge = Bridge(url, headers, NetworkRules.decode(rules or "{}"))
    hub = Hub(bridge.browser, listener, *secrets)
    bridge.start(Notices(hub.selector, hub.to_broker).post)
    hub.stop_on(signal.SIGTERM)
    hub.run(folder)
    hub.run_in_every_frame(unhook_script)
    os._exit(0)


def main() -> None:
    """Launches or attaches to a browser, and serves it until either process has to stop."""
    folder, listener, *command = sys.argv[1:]
    *secrets, rules, last_line = (sys.stdin.readline().strip() for _ in range(4))
    if not command:
        return _keep_attached(folder, int(listener), secrets, rules, last_line)
    first_write, inner_listeners, *proxy_listeners = map(int, last_line.split())
    for descriptor in proxy_listeners:
        os.set_inheritable(descriptor, False)
    network, first_message = None, b""
    if rules or inner_listeners:
        from ...policy import NetworkRules

        if (network := NetworkRules.decode(rules or "{}")).gates_writes:
            from .gate import ENABLE, Gate

            first_message = ENABLE
    # SIGTERM is blocked until there is a browser to end, and is then delivered.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        browser = child.spawn(command, int(listener), first_message, inner_listeners)
    except OSError as error:
        sys.exit(error.strerror)
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        # The hub is imported only now, so that the browser starts meanwhile.
        from .hub import Hub

        hub = Hub(browser, int(listener), *secrets)
        if network:
            from .notices import Notices
            from .proxy import Proxy, Traffic

            if network.gates_writes:
                hub.gate = Gate(network, first_write, hub.call, hub.to_broker)
            report = Notices(hub.selector, hub.to_broker).post
            proxy = Proxy(network, report, hub.gate, checks_peers=not inner_listeners)
            listeners = browser.proxy_listeners or proxy_listeners
            for descriptor, traffic in zip(listeners, Traffic, strict=False):
                proxy.start(descriptor, traffic)
        hub.run(folder)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child.end(browser)


main()
