"""Opens, chooses, closes and lists tabs, and answers their dialogs."""

from browserd.v1.act_pb2 import DialogAnswer, TabStep

from ...cdp.connection import CdpError
from ...errors import BadRequest, DialogOpen, LastTab, NoDialog
from ...page.reporting.grammar import count, inline
from ...page.tabs.browser import Browser
from ..handlers import handles
from ..input import Input
from ..step import Outcome, StepContext
from ..urls import normalize
from .navigation import open_url


@handles("tab", validate=lambda asked: asked.open and normalize(asked.open), needs_page=False)
async def tab(step: StepContext, asked: TabStep) -> Outcome:
    browser = step.browser
    match asked.WhichOneof("operation"):
        case "open":
            # The new tab could not be sent anywhere, nor read.
            if dialog := browser.shared.dialog:
                raise DialogOpen(dialog=dialog)
            step.move_to(await browser.open_tab())
            did = f"opened tab {step.tab.number}"
            return await open_url(step, asked.open, did) if asked.open else Outcome(did)
        case "use":
            browser.use(await browser.find(asked.use))
            # Shown whole, even if it was in use already.
            browser.shown_tab = 0
            return Outcome(f"using tab {asked.use}")
        case "close":
            doomed = await browser.find(asked.close or step.tab.number)
            if len(browser.tabs) == 1:
                raise LastTab
            await browser.close_tab(doomed)
            step.journal.withdraw(("closed", doomed.number))
            return Outcome(
                f"closed tab {doomed.number}; tab {browser.shared.current_tab} is in use"
            )
        case "list":
            mask = step.secrets.mask
            lines = [
                f"tab {number}{' (in use)' * (number == step.tab.number)}"
                f"{' (not yours)' * (number not in browser.tabs)}: "
                f"{inline(mask(target['title']), 80)} | {inline(mask(target['url']))}"
                for number, target in sorted((await browser.titles()).items())
            ]
            return Outcome(count(len(lines), "tab"), details=tuple(lines))
    raise BadRequest(problem="the tab step names no operation")


async def answer(browser: Browser, asked: DialogAnswer, input: Input | None = None) -> Outcome:
    """With no `input`, for an answer that is no step of the call that has the turn."""
    dialogs = browser.shared.dialogs
    if not (dialog := browser.shared.dialog):
        raise NoDialog
    if asked.HasField("text") and dialog.type != "prompt":
        raise BadRequest(problem=f"only a prompt takes text, and this is {dialog}")
    try:
        await (input or Input(browser.tabs[dialog.tab])).answer(dialog, asked)
    except CdpError as error:
        raise NoDialog from error
    finally:
        if dialogs.get(dialog.tab) is dialog:
            del dialogs[dialog.tab]
    return Outcome(f"{'accepted' if asked.accept else 'dismissed'} the {dialog.type}")


@handles("dialog", needs_page=False)
async def dialog(step: StepContext, asked: DialogAnswer) -> Outcome:
    waiting = step.browser.shared.dialog
    if asked.accept and waiting and waiting.type == "beforeunload":
        step.tab.asked_at = step.began
    return await answer(step.browser, asked, step.input)
