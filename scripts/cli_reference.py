"""Prints docs/cli.md, from the commands themselves."""

import click

from browserd.client.admin import browserd
from browserd.client.cli import session
from browserd.client.program import context_settings


def section(context: click.Context) -> str:
    level = "###" if context.parent else "##"
    return f"{level} `{context.command_path}`\n\n```\n{context.get_help()}\n```"


def main() -> None:
    parts = ["# Commands", "Generated from `--help` by `scripts/generate`."]
    for program in (session, browserd):
        top = click.Context(program, info_name=program.name, **context_settings())
        parts.append(section(top))
        for name, command in program.commands.items():
            parts.append(section(click.Context(command, top, name)))
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
