"""A session's passkeys. A virtual authenticator belongs to one tab, so each tab gets them all."""

import asyncio

from ...cdp.connection import Channel, Json

_AUTHENTICATOR = {
    "protocol": "ctap2",
    "ctap2Version": "ctap2_1",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
    "automaticPresenceSimulation": True,
}


class Passkeys:
    def __init__(self) -> None:
        self.is_on = False
        # As CDP gives them, private keys included, by their ids.
        self._credentials: dict[str, Json] = {}
        # Each tab's channel and authenticator, by its CDP session.
        self._tabs: dict[str, tuple[Channel, str]] = {}
        # The browser tells of our own removals as it does of a page's, before it answers them.
        self._removing: dict[asyncio.Future[Json], str] = {}

    def all(self) -> list[Json]:
        return [*self._credentials.values()]

    def load(self, credentials: list[Json]) -> None:
        """Before any tab is equipped."""
        self._credentials = {one["credentialId"]: one for one in credentials}

    def equip(self, channel: Channel) -> list[asyncio.Future[Json]]:
        """Gives what to wait for."""
        if not self.is_on:
            return []

        def fill(made: asyncio.Future[Json]) -> None:
            if not made.cancelled() and not made.exception():
                authenticator = made.result()["authenticatorId"]
                self._tabs[channel.session_id] = channel, authenticator
                for one in self.all():
                    channel.post(
                        "WebAuthn.addCredential", authenticatorId=authenticator, credential=one
                    )

        # An earlier broker's is still there, under an id that went with it.
        channel.post("WebAuthn.disable")
        channel.post("WebAuthn.enable")
        adding = channel.call("WebAuthn.addVirtualAuthenticator", options=_AUTHENTICATOR)
        adding.add_done_callback(fill)
        return [adding]

    def forget_tab(self, channel: Channel) -> None:
        self._tabs.pop(channel.session_id, None)

    def forget_tabs(self) -> None:
        self._tabs.clear()

    def on_event(self, source: Channel, params: Json) -> None:
        """One was made, used, changed or deleted. A use raises its count, which servers check."""
        new = params.get("credential")
        if not new and source.session_id in self._removing.values():
            return
        outdated = {new["credentialId"] if new else params["credentialId"]}
        if new and new["isResidentCredential"]:
            outdated |= {
                one["credentialId"] for one in self.all() if _account(one) == _account(new)
            }
        self.load([one for one in self.all() if one["credentialId"] not in outdated])
        if new:
            self._credentials[new["credentialId"]] = new
        for channel, authenticator in self._tabs.values():
            if channel.session_id == source.session_id:
                continue
            for one in outdated:
                removal = channel.call(
                    "WebAuthn.removeCredential", authenticatorId=authenticator, credentialId=one
                )
                self._removing[removal] = channel.session_id
                removal.add_done_callback(self._removing.pop)
            if new:
                channel.post(
                    "WebAuthn.addCredential", authenticatorId=authenticator, credential=new
                )


def _account(credential: Json) -> tuple[object, ...]:
    """An authenticator holds one resident passkey for each."""
    return tuple(map(credential.get, ("rpId", "userHandle", "isResidentCredential")))
