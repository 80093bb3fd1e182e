"""The live view's links: the owner's, which dies with the process, and those of hand-offs.

A hand-off may outlast the process, so its link is stored for the next one.
"""

import contextlib
import dataclasses
import hmac
import json
import re
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..transport.home import open_private

FORMAT = 1


@dataclass(frozen=True)
class Link:
    # This is the secret part of the URL.
    key: str
    # The link was printed with this address, which leads to this port of 127.0.0.1.
    origin: str
    port: int
    # The link is limited to this session and hand-off. Both are empty for the owner's.
    session: str = ""
    handoff_id: str = ""

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.key}/"


def _load(path: Path) -> list[Link]:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        if (stored := json.loads(path.read_text()))["format"] == FORMAT:
            return [Link(**fields) for fields in stored["links"]]
    return []


class Links:
    def __init__(self, port: int, path: Path, is_waiting: Callable[[Link], bool]) -> None:
        """Takes up the links stored at `path` whose hand-offs are still waiting."""
        self._owners = Link(secrets.token_urlsafe(24), f"http://127.0.0.1:{port}", port)
        self._path = path
        self._lock = threading.Lock()
        self.of_handoffs = list(filter(is_waiting, _load(path)))
        # This is the address of a tunnel or a proxy in front of the view, if there is one.
        self.public_url = ""

    @property
    def owners_url(self) -> str:
        """The owner's link on loopback."""
        return self._owners.url

    def set_public_url(self, url: str) -> None:
        # Browsers leave a default port out of Host and Origin, which are compared with this.
        default_port = r"^(https://.*):443$|^(http://.*):80$"
        self.public_url = re.sub(default_port, r"\1\2", url.lower().rstrip("/"))

    def url_for(self, session: str, handoff_id: str) -> str:
        """Returns a new link to a hand-off, or with no session the owner's link."""
        link = dataclasses.replace(self._owners, origin=self.public_url or self._owners.origin)
        if session:
            key = f"{session}.{secrets.token_urlsafe(24)}"
            link = dataclasses.replace(link, key=key, session=session, handoff_id=handoff_id)
            with self._lock:
                self.of_handoffs = [*self.of_handoffs, link]
                self._save()
        return link.url

    def latest(self) -> list[Link]:
        """Returns each session's last hand-off link, since no earlier one can be waiting."""
        return list({link.session: link for link in self.of_handoffs}.values())

    def _save(self) -> None:
        """Stores the links. If it cannot, they still work for as long as this process lives."""
        stored = {"format": FORMAT, "links": [*map(dataclasses.asdict, self.latest())]}
        with contextlib.suppress(OSError), open(self._path, "w", opener=open_private) as file:
            json.dump(stored, file)

    def find(self, key: str) -> Link | None:
        """Returns the link that has this key, if any."""
        links = (self._owners, *self.of_handoffs)
        matches = (link for link in links if hmac.compare_digest(key.encode(), link.key.encode()))
        return next(matches, None)

    def origins_of(self, link: Link) -> set[str]:
        """Returns the addresses at which a link may be used."""
        loopback = f"http://127.0.0.1:{link.port}"
        return {self._owners.origin, loopback, link.origin, self.public_url} - {""}
