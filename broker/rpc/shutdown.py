"""Saves and closes every browser, for a broker that no other is about to replace."""

import asyncio
import logging

from ..cdp.errors import CdpError
from ..cgroups import browsers_unit
from ..errors import BrokerError, BrowserLost
from ..page.tabs.deadline import Deadline
from ..sessions.call_queue.session import Session
from ..tenancy.tenants import Tenants

# systemd kills a service that has not stopped within 90 seconds, by default.
_HIBERNATE_MS = 60_000

log = logging.getLogger(__name__)


async def _hibernate(session: Session, deadline: Deadline) -> None:
    """Hibernates the session whatever its pages would lose, or ends a browser that is hung."""
    facts = {"session": session.process.tenant.qualified(session.name)}
    try:
        async with session.turn(deadline):
            try:
                async with asyncio.timeout_at(deadline.at):
                    await session.process.close()
            except (BrowserLost, CdpError, TimeoutError):
                log.warning("the browser did not answer, so its last checkpoint stays", extra=facts)
                await session.process.clean_up()
    except BrokerError as error:
        facts["code"] = error.reason
        log.error("the session could not be hibernated", extra=facts)


async def hibernate_all_and_release(tenants: Tenants) -> None:
    """Hibernates every session that has a browser, lets go of all, and stops the browsers' unit.

    A browser whose logins cannot be saved, as on a full disk, is left running, and so is the unit.
    """
    deadline = Deadline(_HIBERNATE_MS)
    sessions = [session for registry in tenants.all() for session in registry.sessions()]
    live = [session for session in sessions if session.process.record.keeper]
    await asyncio.gather(*(_hibernate(session, deadline) for session in live))
    await tenants.release()
    if (unit := browsers_unit()) and not any(session.process.record.keeper for session in live):
        unit.stop()
