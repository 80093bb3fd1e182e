"""Performs an example through one adapter, and gives its result as text.

Each function here is a context manager that yields the function that does so.
"""

import base64
import contextlib
import functools
import shlex

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import browserd

from .examples import VARIABLES


def _text_of(result):
    return getattr(result, "text", "") or str(result)


@contextlib.contextmanager
def command_line(cli, _url):
    yield lambda words: cli(*shlex.split(words)).out


@contextlib.contextmanager
def sync_sdk(_cli, url):
    session = browserd.session(url=url)

    def perform(call):
        result = getattr(session, call.name)(*call.arguments, **call.keywords)
        if call.name == "page":
            with result as page:
                return page.title()
        return _text_of(result)

    yield perform


@contextlib.contextmanager
def async_sdk(_cli, url):
    session = browserd.async_session(url=url)

    async def perform(call):
        result = getattr(session, call.name)(*call.arguments, **call.keywords)
        if call.name == "page":
            async with result as page:
                return await page.title()
        return _text_of(await result)

    with start_blocking_portal() as portal:
        yield functools.partial(portal.call, perform)


@contextlib.contextmanager
def mcp_server(cli, _url):
    server = StdioServerParameters(
        command=str(cli.bin / "session"),
        args=["mcp", *(f"--secret={name}" for name in VARIABLES)],
        env=cli.environment,
        cwd=cli.folder,
    )

    def perform(call):
        result = portal.call(client.call_tool, call.name, call.keywords)
        text = "\n".join(
            block.text if block.type == "text" else str(base64.b64decode(block.data)[:8])
            for block in result.content
        )
        assert not result.is_error, text
        return text

    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield perform
