"""Gives files to a page."""

from browserd.v1.act_pb2 import Upload

from ...cdp.connection import Channel
from ...errors import BadRequest, ElementDisabled, NeedsFolder, NoFileChooser, OneOnly, WrongVerb
from ...errors.attaching import NotWhileAttached
from ...page.reporting.grammar import inline
from ..aiming import ANY_PART, aim
from ..handlers import handles
from ..pointer import click_on
from ..step import Outcome, StepContext, Subject

_CHOOSER_SECONDS = 0.15


@handles("upload")
async def upload(step: StepContext, asked: Upload) -> Outcome:
    """Gives files to a file input, to the chooser that a click opens, or to a drop zone."""
    if not step.browser.uploads.is_visible_to_browser:
        raise NotWhileAttached(what="upload", reason="that browser is on another machine")
    paths = [step.browser.uploads.path(file_id) for file_id in asked.file_ids]
    if not paths:
        raise BadRequest(problem="an upload needs a file")
    files = [step.browser.uploads.browsers_path(path) for path in paths]
    subject = await step.take(asked.target)
    field = subject.field
    # Besides a file input, a toggle or any element that is not a field may open a chooser.
    if field.takes not in ("file", "nothing", "tick"):
        raise WrongVerb(verb="upload", element=subject.text, advice="Use what opens the chooser.")
    outcome = Outcome(f"gave {inline(', '.join(path.name for path in paths))} to", subject)

    async def give(channel: Channel, node: int, multiple: bool) -> None:
        """Sets the files of the input `node`, unless it cannot take them."""
        described = await step.tab.calls.send(channel, "DOM.describeNode", backendNodeId=node)
        # An input that is given files for a folder, or the reverse, has nothing that the page can
        # read.
        takes_folder = "webkitdirectory" in described["node"]["attributes"][::2]
        if takes_folder and not (len(paths) == 1 and paths[0].is_dir()):
            raise NeedsFolder(element=subject.text)
        if not takes_folder and any(path.is_dir() for path in paths):
            advice = "It takes files, not a folder: name them."
            raise WrongVerb(verb="upload", element=subject.text, advice=advice)
        if len(files) > 1 and not multiple:
            raise OneOnly(element=subject.text, thing="file")
        step.expect(outcome)
        await step.input.files(channel, node, files)

    async def give_to_the_chooser() -> None:
        """Gives the files to the chooser that the click opened, or else drops them on a zone."""
        opened, step.tab.file_chooser = step.tab.file_chooser, None
        if opened and "backendNodeId" in opened[1]:
            channel, chooser = opened
            await give(channel, chooser["backendNodeId"], chooser["mode"] == "selectMultiple")
        elif opened or subject.element.kind != "dropzone" or step.tab.obstacle():
            raise NoFileChooser(element=subject.text)
        else:
            outcome.did, outcome.needs_visible_effect, outcome.manner = (
                "dropped the files on",
                True,
                "drop",
            )
            await _drop(step, subject, files)

    if field.takes == "file":
        if field.disabled:
            raise ElementDisabled(element=subject.text)
        async with subject.place.frame.world() as world:
            node = (await world.describe(subject.number))["backendNodeId"]
        await step.arm()
        await give(subject.place.frame.channel, node, field.multiple)
        return outcome
    await click_on(step, subject)
    if await step.until(lambda: step.tab.file_chooser, _CHOOSER_SECONDS):
        await give_to_the_chooser()
    else:
        # Some pages open their chooser only after a timer or a request.
        outcome.verify = give_to_the_chooser
    return outcome


async def _drop(step: StepContext, subject: Subject, files: list[str]) -> None:
    """Drops files on the element, and raises NoFileChooser if the page does not take them."""
    if step.tab.navigation.documents != step.document:
        raise NoFileChooser(element=subject.text)
    at = await aim(step, subject, ANY_PART)
    await subject.page.watch_drop()
    data = {"items": [], "files": files, "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        await step.input.drag(type=kind, x=at.x, y=at.y, data=data)
    if not await subject.page.saw_drop():
        raise NoFileChooser(element=subject.text)
