"""Opens, chooses, closes and lists tabs, and answers their dialogs."""

from browserd.v1.act_pb2 import DialogAnswer, Goto, TabStep

from ..cdp.connection import CdpError
from ..errors import BadRequest, LastTab, NoDialog, NoSuchTab
from ..page.grammar import count, inline
from ..page.shared import Shared
from ..page.tab import Tab
from .acting import Acting, Done
from .navigation import goto


async def tab(acting: Acting, step: TabStep) -> Done:
    browser = acting.browser
    match step.WhichOneof("operation"):
        case "open":
            opened = await browser.open_tab()
            acting.begin_step(opened)
            if step.open:
                await goto(acting, Goto(url=step.open))
            return Done(f"opened tab {opened.number}")
        case "use":
            browser.use(_find(acting, step.use))
            # Shown whole, even if it was in use already.
            browser.shown_tab = 0
            return Done(f"using tab {step.use}")
        case "close":
            doomed = _find(acting, step.close or acting.tab.number)
            if len(browser.tabs) == 1:
                raise LastTab
            await browser.connection.root.call("Target.closeTarget", targetId=doomed.target_id)
            await acting.shared.until(lambda: doomed.closed)
            acting.shared.journal.withdraw(("closed", doomed.number))
            return Done(f"closed tab {doomed.number}; tab {acting.shared.current_tab} is in use")
        case "list":
            lines = [
                f"tab {number}{' (in use)' * (number == acting.tab.number)}: "
                f"{inline(target['title'], 80)} | {inline(target['url'])}"
                for number, target in sorted((await browser.titles()).items())
            ]
            return Done(count(len(lines), "tab"), details=tuple(lines))
    raise BadRequest(problem="the tab step names no operation")


def _find(acting: Acting, number: int) -> Tab:
    if number not in acting.browser.tabs:
        raise NoSuchTab(tab=number)
    return acting.browser.tabs[number]


async def answer(shared: Shared, step: DialogAnswer) -> Done:
    if not (dialog := shared.dialog):
        raise NoDialog
    if step.HasField("text") and dialog.type != "prompt":
        raise BadRequest(problem=f"only a prompt takes text, and this is {dialog}")
    text = step.text if step.HasField("text") else dialog.default
    dialog.answered = True
    try:
        await dialog.channel.call(
            "Page.handleJavaScriptDialog", accept=step.accept, promptText=text
        )
    except CdpError as error:
        raise NoDialog from error
    finally:
        if shared.dialog is dialog:
            del shared.dialogs[dialog.tab]
    return Done(f"{'accepted' if step.accept else 'dismissed'} the {dialog.type}")


async def dialog(acting: Acting, step: DialogAnswer) -> Done:
    leaving = step.accept and acting.shared.dialog and acting.shared.dialog.type == "beforeunload"
    if leaving:
        acting.tab.asked_at = acting.began
    done = await answer(acting.shared, step)
    acting.sent = True
    return done
