"""The guide and the skill. Every example in the guide and the README is run."""

import hashlib
import importlib
import pkgutil
import re
import subprocess

import pytest

from browserd.broker import errors
from browserd.client.guide import topics
from support.cli import BIN
from support.site import ROOT


def run_examples(cli, site, text):
    """Through a real shell, as one script. Gives what they printed."""
    for name, rest in re.findall(r"```(?:js|python)\n(?://|#) (\S+)\n(.*?)```", text, re.S):
        (cli.folder / name).write_text(rest)
    (cli.folder / "notes.txt").write_text("Leave it at the door")
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.S))
    # Other tests run these, each of which installs the package.
    script = re.sub(r"(?m)^(scripts/|pip install).*", "", script)
    assert "session " in script
    variables = {"PATH": f"{BIN}:{cli.environment['PATH']}", "PASSWORD": "c0rrect-horse"}
    done = subprocess.run(
        ["sh", "-ex", "-c", script.replace("localhost:8000/shop", site.url("guide.html"))],
        cwd=cli.folder,
        env=cli.environment | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


SHOWN = {
    "main": [
        "Welcome, ada",
        "Order placed, by Courier",
        "| A-2 | 40 |",
        "notes.txt",
        "orders.csv",
        "fetch: 404",
    ],
    "scripts": [
        '[["A-2","40"]]',
        'name="Place order"',
        '"Order placed, by Courier"',
        '"Order placed, by Post"',
        "3 ok clicked",
    ],
    "hands": ["copied: adam", "--as text\nLeave it at the door+", "A-2,40"],
    "debugging": [
        "response body:",
        "device: Pixel 7",
        "status 503",
        "ran: onclick",
        "no difference",
    ],
    "sessions": ["Order placed", "work live", "ended other"],
}


@pytest.mark.parametrize("topic", topics.names())
def test_the_examples_of_the_guide(fresh, site, topic):
    printed = run_examples(fresh, site, fresh("guide", topic).out)
    assert [part for part in SHOWN[topic] if part not in printed] == []
    assert "c0rrect-horse" not in printed


def test_the_examples_of_the_readme(fresh, site):
    assert "ok browser" in run_examples(fresh, site, (ROOT / "README.md").read_text())


def test_the_guide_is_short_and_names_only_what_exists(fresh):
    guide = fresh("guide").out
    assert len(guide.encode()) <= 4000
    assert set(re.findall(r"session guide (\w+)", guide)) == set(topics.names()) - {"main"}
    reasons = set(re.findall(r"\b[A-Z]+(?:_[A-Z]+)+\b", guide))
    for module in pkgutil.iter_modules(errors.__path__):
        importlib.import_module(f"{errors.__name__}.{module.name}")
    assert reasons and reasons <= errors.BrokerError.by_reason.keys()
    assert "It has: debugging" in fresh("guide", "../cli", code=2)
    assert not fresh.home.exists()


def test_the_skill_is_valid_wherever_it_goes(fresh):
    home = {"HOME": str(fresh.folder / "me")}
    for flags, places in [
        ([], [".agents/skills", ".claude/skills"]),
        (["--user", "--claude"], ["me/.claude/skills"]),
        (["--dir", "my skills"], ["my skills"]),
    ]:
        skills = [fresh.folder / place / "browserd" for place in places]
        printed = fresh("skill", "install", *flags, env=home).lines
        assert printed == [f"installed {skill}/SKILL.md" for skill in skills]
    subprocess.run([BIN / "agentskills", "validate", skills[0]], check=True)


def test_an_edited_skill_is_kept_and_an_older_one_replaced(fresh):
    fresh("skill", "install")
    path = fresh.folder / ".agents/skills/browserd/SKILL.md"
    current = path.read_text()
    path.write_bytes(current.replace("\n", "\r\n").encode())
    assert "unchanged" in fresh("skill", "install")
    path.write_text(current + "Use the staging site.\n")
    assert "SKILL_EDITED" in fresh("skill", "install", code=1) and "staging" in path.read_text()
    fresh("skill", "install", "--force")
    assert path.read_text() == current
    older = 'checksum: "{}"\nOlder words\n'
    path.write_text(older.format(hashlib.sha256(older.format("").encode()).hexdigest()[:16]))
    assert "replaced" in fresh("skill", "install") and path.read_text() == current
