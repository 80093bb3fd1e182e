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
        # These are the credentials by id, as CDP gives them, with their private keys.
        self._credentials: dict[str, Json] = {}
        # This has each tab's channel and authenticator, by its CDP session.
        self._tabs: dict[str, tuple[Channel, str]] = {}
        # These are our removals in progress, with each one's CDP session. The browser sends a
        # deletion event for them too, before it replies, and that event must be ignored.
        self._removing: dict[asyncio.Future[Json], str] = {}

    def all(self) -> list[Json]:
        return [*self._credentials.values()]

    def load(self, credentials: list[Json]) -> None:
        """Replaces the credentials. Tabs that already have an authenticator are not updated."""
        self._credentials = {credential["credentialId"]: credential for credential in credentials}

    def add_authenticator(self, channel: Channel) -> list[asyncio.Future[Json]]:
        """Gives a tab a virtual authenticator with every passkey, and returns what to wait for."""
        if not self.is_on:
            return []

        def add_credentials(made: asyncio.Future[Json]) -> None:
            if not made.cancelled() and not made.exception():
                authenticator = made.result()["authenticatorId"]
                self._tabs[channel.session_id] = channel, authenticator
                for credential in self.all():
                    channel.post(
                        "WebAuthn.addCredential",
                        authenticatorId=authenticator,
                        credential=credential,
                    )

        # An earlier broker's authenticator may still be there, under an id that was lost with it.
        channel.post("WebAuthn.disable")
        channel.post("WebAuthn.enable")
        adding = channel.call("WebAuthn.addVirtualAuthenticator", options=_AUTHENTICATOR)
        adding.add_done_callback(add_credentials)
        return [adding]

    def forget_tab(self, channel: Channel) -> None:
        self._tabs.pop(channel.session_id, None)

    def forget_tabs(self) -> None:
        self._tabs.clear()

    def on_event(self, source: Channel, params: Json) -> None:
        """Copies to the other tabs a passkey's creation, use, change or deletion.

        Each use raises a passkey's signature counter, which servers check, so uses are copied too.
        """
        new = params.get("credential")
        if not new and source.session_id in self._removing.values():
            return
        outdated = {new["credentialId"] if new else params["credentialId"]}
        if new and new["isResidentCredential"]:
            outdated |= {
                credential["credentialId"]
                for credential in self.all()
                if _account(credential) == _account(new)
            }
        self.load(
            [credential for credential in self.all() if credential["credentialId"] not in outdated]
        )
        if new:
            self._credentials[new["credentialId"]] = new
        for channel, authenticator in self._tabs.values():
            if channel.session_id == source.session_id:
                continue
            for credential_id in outdated:
                removal = channel.call(
                    "WebAuthn.removeCredential",
                    authenticatorId=authenticator,
                    credentialId=credential_id,
                )
                self._removing[removal] = channel.session_id
                removal.add_done_callback(self._removing.pop)
            if new:
                channel.post(
                    "WebAuthn.addCredential", authenticatorId=authenticator, credential=new
                )


def _account(credential: Json) -> tuple[object, ...]:
    """Returns the key of a credential's account.

    An authenticator holds one resident passkey for each account.
    """
    return tuple(map(credential.get, ("rpId", "userHandle", "isResidentCredential")))
