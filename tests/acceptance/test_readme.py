"""The README's transcript is what the demo prints."""

import re
import subprocess
import sys

from support.site import ROOT


def demo(cli, *arguments):
    command = [sys.executable, ROOT / "examples/demo.py", *arguments]
    return subprocess.check_output(command, env=cli.environment, encoding="utf-8")


def test_the_transcript_is_real(fresh):
    transcript = (ROOT / "README.md").read_text().split("```console\n")[1].partition("```")[0]
    assert re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:8000", demo(fresh)).strip() == transcript.strip()


def test_the_demo_takes_a_url(fresh, site):
    assert '<a href="/on">On />' in demo(fresh, site.page("<a href=/on>On</a>"))
