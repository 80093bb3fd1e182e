"""act."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import click

from browserd.v1.act_pb2 import ActRequest
from browserd.v1.files_pb2 import StageFileRequest

from .. import steps, values
from ..errors import FileFailed
from ..invocation import Invocation
from ..program import Command, show
from ..verbs import VERBS
from .common import broker_of_session, command, request_id_option

_CHUNK = 1 << 20
_UPLOAD_SECONDS = 600


class ActCommand(Command):
    """click would end the options at `--`, and know nothing of those that belong to verbs."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        own = {name: not option.is_flag for option in options for name in option.opts}
        flags, words = steps.separate(args, own)
        rest = super().parse_args(ctx, flags)
        ctx.params["words"] = words
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "VERB ARG...", "[, VERB ARG...]..."]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Verbs"):
            formatter.write_dl([(verb.usage, verb.summary) for verb in VERBS], col_max=44)
        super().format_options(ctx, formatter)


def _pieces(session: str, name: str, file: BinaryIO) -> Iterator[StageFileRequest]:
    yield StageFileRequest(session=session, name=name)
    while data := file.read(_CHUNK):
        yield StageFileRequest(data=data)


@command(
    "act",
    """session act click 12
    session act fill 3 ada , fill 4 --env PASSWORD , click 5 --until Welcome
    session act fill 7 -- --not-an-option""",
    ActCommand,
)
@click.option("--until", default="", metavar="TEXT", help="After the last step, wait for TEXT.")
@click.option("--quiet", is_flag=True, help="Print only the outcomes and <sys> lines.")
@request_id_option
def act(invocation: Invocation, words: list[str], until: str, quiet: bool, request_id: str) -> None:
    """Perform steps, and print what they changed.

    N is an element's number, or css=SELECTOR if that matches exactly one. A lone comma separates
    steps, which stop at the first failure. `--` makes the next argument plain text. Text from
    --env or --stdin is kept out of every reply.
    """
    parsed = steps.parse(words, functools.cache(functools.partial(values.secret, invocation)))
    with contextlib.ExitStack() as stack:
        uploads = []
        for one in parsed:
            for name in one.files:
                try:
                    file = stack.enter_context((invocation.folder / name).open("rb"))
                except OSError as error:
                    raise FileFailed("read", name, error, "Nothing was done.") from error
                uploads.append(
                    (one.step.upload, _pieces(invocation.session, Path(name).name, file))
                )
        broker = broker_of_session(invocation)
        for upload, pieces in uploads:
            upload.file_ids.append(
                broker.call(broker.browser.StageFile, pieces, _UPLOAD_SECONDS).file_id
            )
    request = ActRequest(
        session=invocation.session,
        steps=[one.step for one in parsed],
        until=until,
        quiet=quiet,
        request_id=request_id,
        timeout_ms=invocation.timeout_ms,
        text_only=not invocation.wants_data,
    )
    pauses = sum(abs(step.wait.seconds) for step in request.steps)
    reply = broker.call(broker.browser.Act, request, min(pauses, 1e6))
    show(invocation, reply, reply.text)
