"""The tools that a model is offered. Those that are commands are read from their declarations."""

from dataclasses import replace

from ..tools import offers
from ..tools.offers import Offer, Schema, object_of
from .browser import PROGRAM
from .conversation import Tool
from .settings import Settings

_TEXT: Schema = {"type": "string"}
_PLAN: Schema = _TEXT | {"description": "Your whole plan, with what you have found. Only if new."}
_PURCHASE: Schema = {
    "type": "boolean",
    "description": "True if this buys something, pays or submits an order.",
}
_AGAIN: Schema = {"type": "boolean", "description": "Only when an error has told you of it."}
_RUN = (
    "Run JavaScript in the page, and return its value as JSON. `script` is an expression or a "
    "function, and is awaited; a function gets the `elements`. It ends if the page navigates. "
    "Return {finalAnswer: …} to finish the task with that answer."
)
_RUN_FILE = (
    " Or give a `file` of the workspace: .js holds one function of `params`, and .py defines "
    "run(page, params) for Playwright, importing only `re` and `expect`."
)


def command_offers(settings: Settings) -> dict[str, Offer]:
    """By the tool's name."""
    secrets = ", ".join(settings.secrets)
    usable = '{"options":{"env":["VAR"]}} fills in one of these secrets, unseen: ' + f"{secrets}."
    inspect = offers.INSPECT
    if settings.workspace:
        helps = {"name": "One to copy into the workspace.", "output": "Its name there."}
        inspect = Offer("inspect", (*inspect.parameters, *helps), helps=inspect.helps | helps)
    return {
        "snapshot": offers.SNAPSHOT,
        "act": offers.act_offer(usable if secrets else "--env is not available."),
        "run": replace(offers.EVAL, description=_RUN + _RUN_FILE * bool(settings.workspace)),
        "inspect": inspect,
        "login": Offer("login", ("user", "new")),
    } | ({"screenshot": offers.SCREENSHOT} if settings.vision else {})


def _command_tool(name: str, offer: Offer, settings: Settings) -> Tool:
    further: dict[str, Schema] = {}
    if name == "run" and settings.workspace:
        further |= {"file": _TEXT, "params": {"type": "object"}}
    if name in ("act", "run"):
        further |= {"purchase": _PURCHASE, "again": _AGAIN}
    if name in ("snapshot", "act", "run") and not settings.flash:
        further["plan"] = _PLAN
    command = PROGRAM.commands[offer.name]
    schema = offers.schema_of(offer, command, **further)
    if "file" in further:
        del schema["required"]
    return Tool(name, offers.description_of(offer, command), schema)


def built_in(settings: Settings) -> list[Tool]:
    tools = [_command_tool(*named, settings) for named in command_offers(settings).items()]
    if settings.human:
        handoff = Offer("handoff", ("reason",))
        tools += [
            Tool(
                "ask",
                "Ask the user for what only they know or may decide, and wait for the answer.",
                object_of({"question": _TEXT}, "question"),
            ),
            Tool(
                "handoff",
                "Give a person the browser, for a CAPTCHA or a login, say, and wait until they "
                "are done. `reason` tells them what to do.",
                offers.schema_of(handoff, PROGRAM.commands["handoff"]),
            ),
        ]
    success = {"type": "boolean", "description": "False if the task was not wholly done."}
    ending = object_of({"answer": _TEXT, "success": success, "purchase": _PURCHASE}, "answer")
    return [*tools, Tool("done", "Finish, with the answer for the user.", ending)]
