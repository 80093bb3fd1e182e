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
    """Returns the core's tools that the settings allow, by the names that the model sees."""
    secrets = ", ".join(settings.secrets)
    secrets_hint = (
        '{"options":{"env":["VAR"]}} fills in one of these secrets, unseen: ' + f"{secrets}."
    )
    run_description = _RUN + _RUN_FILE if settings.workspace else _RUN
    return {
        "snapshot": catalogue.SNAPSHOT,
        "act": catalogue.act(secrets_hint if secrets else "--env is not available."),
        "run": replace(catalogue.EVAL, description=run_description),
        "inspect": catalogue.INSPECT,
        "login": catalogue.LOGIN,
    } | ({"screenshot": catalogue.SCREENSHOT} if settings.vision else {})


def _agent_tool(name: str, tool: catalogue.Tool, settings: Settings) -> Tool:
    """Returns a core tool as the model sees it, with the agent's extra parameters added."""
    extra_properties: dict[str, Schema] = {}
    if name == "run" and settings.workspace:
        extra_properties |= {"file": _TEXT, "params": {"type": "object"}}
    if name == "inspect" and settings.workspace:
        extra_properties["name"] = _TEXT | {
            "description": "A download to read, or to copy to the workspace."
        }
        extra_properties["output"] = _TEXT | {"description": "downloads: Its name there."}
    if name in ("act", "run"):
        extra_properties |= {"purchase": _PURCHASE, "again": _AGAIN}
    if name in ("snapshot", "act", "run") and not settings.flash:
        extra_properties["plan"] = _PLAN
    schema = tool.schema(**extra_properties)
    # `script` is no longer required, since `file` may be given in its place.
    if "file" in extra_properties:
        del schema["required"]
    return Tool(name, tool.description, schema)


def built_in(settings: Settings) -> list[Tool]:
    """Returns the browser tools, `ask` and `handoff` if a person is available, and `done`."""
    tools = [_agent_tool(*named, settings) for named in browser_tools(settings).items()]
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
    done_schema = object_of({"answer": _TEXT, "success": success, "purchase": _PURCHASE}, "answer")
    return [*tools, Tool("done", "Finish, with the answer for the user.", done_schema)]
