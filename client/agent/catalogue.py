"""The tools that a model is offered: the core's, and the agent's own."""

from dataclasses import replace

from ..core.tools import catalogue
from ..core.tools.schemas import Schema, object_of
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


def browser_tools(settings: Settings) -> dict[str, catalogue.Tool]:
    """By the names under which they are offered."""
    secrets = ", ".join(settings.secrets)
    usable = '{"options":{"env":["VAR"]}} fills in one of these secrets, unseen: ' + f"{secrets}."
    return {
        "snapshot": catalogue.SNAPSHOT,
        "act": catalogue.act(usable if secrets else "--env is not available."),
        "run": replace(catalogue.EVAL, description=_RUN + _RUN_FILE * bool(settings.workspace)),
        "inspect": catalogue.INSPECT,
        "login": catalogue.LOGIN,
    } | ({"screenshot": catalogue.SCREENSHOT} if settings.vision else {})


def _offer(name: str, tool: catalogue.Tool, settings: Settings) -> Tool:
    further: dict[str, Schema] = {}
    if name == "run" and settings.workspace:
        further |= {"file": _TEXT, "params": {"type": "object"}}
    if name == "inspect" and settings.workspace:
        further["name"] = _TEXT | {
            "description": "A download to read, or to copy to the workspace."
        }
        further["output"] = _TEXT | {"description": "downloads: Its name there."}
    if name in ("act", "run"):
        further |= {"purchase": _PURCHASE, "again": _AGAIN}
    if name in ("snapshot", "act", "run") and not settings.flash:
        further["plan"] = _PLAN
    schema = tool.schema(**further)
    if "file" in further:
        del schema["required"]
    return Tool(name, tool.description, schema)


def built_in(settings: Settings) -> list[Tool]:
    tools = [_offer(*named, settings) for named in browser_tools(settings).items()]
    if settings.human:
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
                object_of({"reason": _TEXT}, "reason"),
            ),
        ]
    success = {"type": "boolean", "description": "False if the task was not wholly done."}
    ending = object_of({"answer": _TEXT, "success": success, "purchase": _PURCHASE}, "answer")
    return [*tools, Tool("done", "Finish, with the answer for the user.", ending)]
