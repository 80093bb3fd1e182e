"""Declares the commands guide and skill."""

import json
from pathlib import Path

import click

from ...guide import skill as skill_file
from ...guide import topics
from ...transport import saving
from ...transport.decoding import decode
from ...transport.errors import Exit, Failure, FileFailed, Usage
from ...transport.invocation import Invocation
from ..declaring import command, group


@command("guide", "session guide\nsession guide scripts")
@click.argument("topic", default=topics.MAIN, required=False)
def guide(invocation: Invocation, topic: str) -> None:
    """Print the guide for agents, or one of its further topics."""
    if topic not in topics.names():
        known = ", ".join(name for name in topics.names() if name != topics.MAIN)
        raise Usage(f"the guide has no such topic. It has: {known}.")
    text = topics.text(topic)
    invocation.print(json.dumps({"text": text}, ensure_ascii=False) if invocation.json else text)


@command("install", "session skill install\nsession skill install --user --claude")
@click.option("--user", is_flag=True, help="In your home folder, not the working folder.")
@click.option(
    "--claude", is_flag=True, help="Only under .claude/skills, and not .agents/skills too."
)
@click.option("--dir", "folder", metavar="FOLDER", help="Under this folder instead.")
@click.option("--force", is_flag=True, help="Replace a copy that has been edited.")
def install(
    invocation: Invocation, user: bool, claude: bool, folder: str | None, force: bool
) -> None:
    """Write browserd/SKILL.md where agents look for skills."""
    if folder is not None and (user or claude):
        raise Usage("--dir does not go with --user or --claude. Nothing was written.")
    base = Path(invocation.environment.get("HOME") or Path.home()) if user else invocation.folder
    default_places = [".claude/skills"] if claude else [".agents/skills", ".claude/skills"]
    places = [folder] if folder else default_places
    paths = [base / place / "browserd/SKILL.md" for place in places]
    outcomes = {path: _outcome(path, force) for path in paths}
    for path in paths:
        if outcomes[path] != "unchanged":
            saving.save(invocation, path, [skill_file.content().encode()])
    first, *others = [{"path": str(path), "outcome": result} for path, result in outcomes.items()]
    lines = "\n".join(f"{outcome} {path}" for path, outcome in outcomes.items())
    invocation.print(json.dumps(first | {"others": others}) if invocation.json else lines)


def _outcome(path: Path, force: bool) -> str:
    """Returns "installed", "unchanged" or "replaced", for writing the skill at this path.

    It makes the folder, and raises if the file has been edited and `force` is not set.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        saved = path.read_bytes() if path.exists() else None
    except OSError as error:
        raise FileFailed("write", path, error, "Nothing was written.") from error
    if saved is None:
        return "installed"
    # Git may have changed the line ends.
    before = decode(saved, "replace").replace("\r\n", "\n")
    if not force and not skill_file.is_unedited(before):
        message = f"{path} has been edited, so nothing was written. --force replaces it."
        raise Failure("SKILL_EDITED", message, Exit.FAILED)
    return "unchanged" if before == skill_file.content() else "replaced"


skill = group("skill", "Install the skill that tells an agent of browserd.", [install])
