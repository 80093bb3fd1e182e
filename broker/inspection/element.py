"""Describes one element for `inspect`."""

import msgspec

from browserd.v1.act_pb2 import Target
from browserd.v1.inspect_pb2 import Box, ElementDetails, InspectResponse

from ..page.reading import elements
from ..page.reading.snapshot import element_of
from ..page.reporting.grammar import head, inline, quoted
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from .listing import InspectOptions


async def inspect(
    browser: Browser, target: Target, options: InspectOptions, deadline: Deadline
) -> InspectResponse:
    """Returns an element's locator, box, attributes and styles."""
    tab = await browser.current()
    await tab.arrived()
    place, taken = await elements.take(browser, target, deadline)
    number, mask = taken.element.number, options.secrets.mask
    found = await place.frame.page.details(number)
    locator = await elements.locator_of(place, number)
    details = ElementDetails(
        element=element_of(found.element),
        tag=found.tag,
        attributes={
            name: head(mask(value), options.budget // 16) for name, value in found.attributes
        },
        box=Box(**msgspec.structs.asdict(await elements.box_in_tab(place, number))),
        styles=dict(found.styles),
        locator=mask(locator.code),
        locator_note=locator.note,
    )
    box, note = details.box, details.locator_note
    attributes = (
        f" {inline(name)}={quoted(details.attributes[name], options.budget)}"
        for name, _ in found.attributes
    )
    lines = [
        mask(found.text),
        f"locator: {details.locator or 'none'}{f'  # {note}' if note else ''}",
        f"box: {box.width:.0f}x{box.height:.0f} at {box.x:.0f},{box.y:.0f}",
        f"tag: {inline(details.tag)}{''.join(attributes)}",
        f"styles: {'; '.join(f'{name}: {inline(value, 60)}' for name, value in found.styles)}",
    ]
    return InspectResponse(element=details, text=head("\n".join(lines), options.budget))
