"""Prints docs/cli.md, from the commands themselves."""

from collections.abc import Iterator

import click

from browserd.client.cli.admin import browserd
from browserd.client.cli.program import context_settings
from browserd.client.programs.session import session


def sections(context: click.Context) -> Iterator[str]:
    """Yields the help of a command, and of each of its subcommands, as Markdown."""
    level = "###" if context.parent else "##"
    yield f"{level} `{context.command_path}`\n\n```\n{context.get_help()}\n```"
    for name, command in getattr(context.command, "commands", {}).items():
        yield from sections(click.Context(command, context, name))


def main() -> None:
    parts = ["# Commands", "Generated from `--help` by `scripts/generate`."]
    for program in (session, browserd):
        parts += sections(click.Context(program, info_name=program.name, **context_settings()))
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
