"""Opens, chooses, closes and lists tabs, and answers their dialogs."""

from browserd.v1.act_pb2 import DialogAnswer, TabStep

from ...cdp.errors import CdpError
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
    """Opens, switches to, closes or lists tabs. The last tab cannot be closed."""
    browser = step.browser
    match asked.WhichOneof("operation"):
        case "open":
            # While a dialog is open, a new tab could be neither navigated nor read.
            if dialog := browser.dialogs.first:
                raise DialogOpen(dialog=dialog)
            step.move_to(await browser.open_tab())
            did = f"opened tab {step.tab.number}"
            return await open_url(step, asked.open, did) if asked.open else Outcome(did)
        case "use":
            browser.use(await browser.find(asked.use))
            # This has the reply show the whole page, even if the tab was in use already.
            browser.shown_tab = 0
            return Outcome(f"using tab {asked.use}")
        case "close":
            closing_tab = await browser.find(asked.close or step.tab.number)
            if len(browser.tabs) == 1:
                raise LastTab
            await browser.close_tab(closing_tab)
            step.journal.withdraw(("closed", closing_tab.number))
            return Outcome(f"closed tab {closing_tab.number}; tab {browser.current_tab} is in use")
        case "list":
            mask = step.secrets.mask
            lines = [
                f"tab {number}{' (in use)' if number == step.tab.number else ''}"
                f"{'' if number in browser.tabs else ' (not yours)'}: "
                f"{inline(mask(target['title']), 80)} | {inline(mask(target['url']))}"
                for number, target in sorted((await browser.titles()).items())
            ]
            return Outcome(count(len(lines), "tab"), details=tuple(lines))
    raise BadRequest(problem="the tab step names no operation")


async def answer(browser: Browser, asked: DialogAnswer, input: Input | None = None) -> Outcome:
    """Accepts or dismisses the first open dialog.

    `input` is None for an answer that skips the queue, and so is no step of the running call.
    """
    if not (dialog := browser.dialogs.first):
        raise NoDialog
    if asked.HasField("text") and dialog.type != "prompt":
        raise BadRequest(problem=f"only a prompt takes text, and this is {dialog}")
    try:
        await (input or Input(browser.tabs[dialog.tab])).answer(dialog, asked)
    except CdpError as error:
        raise NoDialog from error
    finally:
        browser.dialogs.answered(dialog)
    return Outcome(f"{'accepted' if asked.accept else 'dismissed'} the {dialog.type}")


@handles("dialog", needs_page=False)
async def dialog(step: StepContext, asked: DialogAnswer) -> Outcome:
    """Answers the first open dialog, as a step of the running call."""
    waiting = step.browser.dialogs.first
    if asked.accept and waiting and waiting.type == "beforeunload":
        # Accepting lets the held navigation go on, so the step must wait for it.
        step.tab.navigation.requested()
    return await answer(step.browser, asked, step.input)
