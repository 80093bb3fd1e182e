"""Gives files to a page."""

from browserd.v1.act_pb2 import Upload

from ..errors import BadRequest, ElementDisabled, NoFileChooser, OneOnly, WrongVerb
from ..page.grammar import inline
from .acting import Acting, Done, Subject, after_input
from .aiming import aim
from .pointer import click_on
from .settle import settle

_CHOOSER_SECONDS = 0.15


async def upload(acting: Acting, step: Upload) -> Done:
    paths = [acting.shared.uploads.path(file_id) for file_id in step.file_ids]
    if not paths:
        raise BadRequest(problem="an upload needs a file")
    files = [str(path) for path in paths]
    subject = await acting.take(step.target)
    facts = await subject.frame.call("fieldFacts", subject.number)
    if facts["takes"] not in ("file", "nothing", "tick"):
        raise WrongVerb(verb="upload", element=subject.text, advice="Use what opens the chooser.")
    if facts["takes"] == "file":
        if facts["disabled"]:
            raise ElementDisabled(element=subject.text)
        async with subject.frame.world() as world:
            node = (await world.describe(subject.number))["backendNodeId"]
        await acting.arm()
        chooser = subject.frame.channel, {"backendNodeId": node, "multiple": facts["multiple"]}
    else:
        await click_on(acting, subject)
        if not await acting.shared.until(lambda: acting.tab.file_chooser, _CHOOSER_SECONDS):
            await settle(acting)
        if not acting.tab.file_chooser:
            return await _drop(acting, subject, files)
        channel, opened = acting.tab.file_chooser
        chooser = channel, opened | {"multiple": opened["mode"] == "selectMultiple"}
        acting.tab.file_chooser = None
    channel, field = chooser
    if len(files) > 1 and not field["multiple"]:
        raise OneOnly(element=subject.text, thing="file")
    if "backendNodeId" not in field:
        raise NoFileChooser(element=subject.text)
    acting.sent, acting.settled = True, False
    await acting.tab.calls.send(
        channel, "DOM.setFileInputFiles", files=files, backendNodeId=field["backendNodeId"]
    )
    return Done(f"gave {inline(', '.join(path.name for path in paths))} to {subject.text}", subject)


async def _drop(acting: Acting, subject: Subject, files: list[str]) -> Done:
    if subject.described[1] != "dropzone":
        raise NoFileChooser(element=subject.text)
    at = await aim(acting, subject, anyPart=True)
    await subject.frame.call("watchDrop")
    data = {"items": [], "files": files, "dragOperationsMask": 1}
    with after_input():
        for kind in ("dragEnter", "dragOver", "drop"):
            await acting.input("dispatchDragEvent", type=kind, x=at.x, y=at.y, data=data)
        if not await subject.frame.call("sawDrop"):
            raise NoFileChooser(element=subject.text)
    return Done(f"dropped the files on {subject.text}", subject, blind=True)
