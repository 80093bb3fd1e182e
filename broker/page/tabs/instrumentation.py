"""Puts the session's hook, scripts, emulation and passkeys on each target as it attaches.

The hook is our script that runs in the page's own world. `attached` is a `Target.attachedToTarget`
event, in which "adopted" marks a target that an earlier broker set up. `is_attached` says that
browserd did not launch the browser.
"""

import asyncio
from typing import Any

from ...cdp.connection import Channel, Json
from .. import target_setup
from ..network.overrides import Overrides
from ..storage.passkeys import Passkeys


class Instrumentation:
    def __init__(
        self,
        hook_name: str,
        init_scripts: tuple[str, ...],
        overrides: Overrides,
        passkeys: Passkeys,
        is_attached: bool,
    ) -> None:
        self._hook = target_setup.hook_script(hook_name, overrides.is_headless, passkeys.is_on)
        self._init_scripts = init_scripts
        self._overrides = overrides
        self._passkeys = passkeys
        self.is_attached = is_attached

    def prepare_tab(self, channel: Channel, attached: Json) -> asyncio.Future[Any]:
        """Sets up a new tab, and returns a future that is done once the renderer has answered.

        The caller resumes the tab.
        """
        recording = self.prepare_frame(channel, attached)
        if not (attached.get("adopted") or attached["targetInfo"].get("openerId")):
            target_setup.preload_api(channel)
        hooked = target_setup.first_document(channel, self._hook)
        ready = [recording, hooked, *self._passkeys.add_authenticator(channel)]
        return asyncio.gather(*ready, return_exceptions=True)

    def prepare_frame(self, channel: Channel, attached: Json) -> asyncio.Future[Json]:
        """Sets up a frame's target. The future is done once its requests are being recorded."""
        if attached.get("adopted"):
            target_setup.unpause(channel)
            # The browser then announces the page's tools again.
            channel.post("WebMCP.disable")
        recording = target_setup.instrument(channel, self._hook)
        if self.is_attached:
            self.hook_open_documents(channel)
        # A session that an earlier broker set up has the init scripts already, and would run them
        # twice.
        for source in () if attached.get("adopted") else self._init_scripts:
            channel.post("Page.addScriptToEvaluateOnNewDocument", source=source)
        self._overrides.adopt(channel)
        return recording

    def prepare_worker(self, channel: Channel) -> None:
        """Turns on a worker's console and network events, and applies emulation and routes."""
        target_setup.observe(channel, ["worker"])
        self._overrides.adopt(channel, is_worker=True)

    def emulate_screen(self, channel: Channel) -> None:
        """Applies the viewport and touch settings to a tab whose renderer has answered."""
        self._overrides.adopt_screen(channel)

    def hook_open_documents(self, channel: Channel) -> None:
        """Runs the hook in the documents that the target has loaded already."""
        target_setup.hook_open_documents(channel, self._hook)

    def before_opening(self, frame_id: str, url: str) -> None:
        """Lets the frame load a local page, if the broker is about to open one there."""
        self._overrides.before_opening(frame_id, url)

    def forget(self, channel: Channel) -> None:
        """Stops applying passkeys, emulation and routes to a target that has gone."""
        self._passkeys.forget_tab(channel)
        self._overrides.forget(channel.session_id)
