"""Twelve everyday jobs on real applications, by numbers read from earlier replies alone.

They share one budget, so they are one test. With -s it prints what each cost.
"""

import contextlib
import importlib.util
import re
import sqlite3
from pathlib import Path

import pytest

from support import apps
from support.cli import Cli
from support.site import Site

MOST_COMMANDS = 70
MOST_BYTES = 70_000
DIALOG = """<button onclick="modal.hidden = false">Add address</button><p id=saved></p>
<div id=modal hidden style="position: fixed; inset: 0; background: #0008">
<form role=dialog aria-modal=true aria-label=Address style="margin: 99px; background: white"
 onsubmit="modal.hidden = true; saved.append(`Saved ${street.value}, ${land.value}`); return false">
<label>Street <input id=street></label> <label>Country <select id=land><option>Peru<option>Norway</select></label>
<button>Add</button></form></div>"""


def log_in(cli, shop):
    page = cli("start", "--url", f"{shop}/admin/")
    steps = [
        "fill",
        page.number("Username"),
        "admin",
        ",",
        "fill",
        page.number("Password"),
        "--env",
        "PW",
    ]
    page = cli.act(*steps, ",", "click", page.number("Log in"), env={"PW": apps.PASSWORD})
    assert "Site administration" in page
    return page


def in_row(page, text, element):
    row = next(line for line in page.out.splitlines() if line.startswith("|") and text in line)
    return re.search(rf"\[(\d+)\]<{element}", row)[1]


def create_order(cli, page):
    form = cli.act("click", in_row(page, ">Orders", "a>Add"))
    found = cli.act(
        "fill",
        form.number(">Ref"),
        "ORD-0001",
        ",",
        "fill",
        form.number("Total"),
        "12.34",
        ",",
        "type",
        form.number("<combobox.*Customer"),
        "Ivy Q",
    )
    form = cli.act(
        "click",
        found.number("<option.*Ivy Quinn"),
        ",",
        "select",
        form.number("Status"),
        "Paid",
        ",",
        "click",
        form.number(">Save "),
    )
    assert "! Order with this Ref already exists." in form.lines
    page = cli.act(
        "fill", form.number("invalid.*Ref"), "NEW-1", ",", "click", form.number(">Save ")
    )
    assert re.search(r"NEW-1 /> \| Ivy Quinn \| Paid \| 12.34", page.out)
    return page


def filter_and_read(cli, page):
    page = cli.act("click", page.number("<a>Shipped"))
    assert "100 orders" in page
    assert "| Shipped | 157.83 |" in cli.snapshot("--find", "ORD-0257")
    return page


def delete_orders(cli, page, database):
    ticks = [
        "check",
        in_row(page, "ORD-0299", "checkbox"),
        ",",
        "check",
        in_row(page, "ORD-0296", "checkbox"),
    ]
    page = cli.act(
        *ticks,
        ",",
        "select",
        page.number("Action"),
        "Delete selected orders",
        ",",
        "click",
        page.number(">Go "),
    )
    assert "Successfully deleted 2 orders" in cli.act("click", page.number("Yes, I"))
    with contextlib.closing(sqlite3.connect(database)) as data:
        assert data.execute("select ref from shop_order where ref > 'ORD-0294'").fetchall() == [
            ("ORD-0295",),
            ("ORD-0297",),
            ("ORD-0298",),
        ]


def query(cli, datasette):
    page = cli.act("goto", f"{datasette}/shop?sql=select+1")
    page = cli.act(
        "fill",
        page.number("<editor"),
        "select count(*) as n from shop_customer",
        ",",
        "click",
        page.number("Run SQL"),
    )
    assert "| 30 |" in page.lines


def run_a_cell(cli, lab):
    page = cli.act("goto", f"{lab}/lab?token=test", "--until", "Python 3", "--timeout", 90_000)
    notebook = cli.act("click", page.number("Python 3"), "--until", "Idle", "--timeout", 90_000)
    ran = cli.act(
        "fill",
        notebook.number("<editor"),
        "print(6 * 7000)",
        ",",
        "press",
        "Shift+Enter",
        "--until",
        "42000",
    )
    assert re.search(r"^\+ .*42000", ran.out, re.M)
    return page


def upload_and_download(cli, page):
    (cli.folder / "note.txt").write_text("hello")
    listed = cli.act("upload", page.number("Upload Files"), "note.txt", "--until", "hello")
    menu = cli.act("click", listed.number("<(button|clickable).*>note.txt"), "--right")
    reply = cli.act("click", menu.number(">Download "), "--timeout", 60_000)
    assert Path(re.search(r"downloaded: (\S+)", reply.out)[1]).read_text() == "hello"


def blocked_request(cli, site):
    page = cli.act("tab", "new", site.url("swagger.html"))
    page = cli.act("click", page.number("GET /orders.json"))
    page = cli.act("click", page.number("Try it out"))
    assert "/orders.json, blocked by CORS" in cli.act("click", page.number("Execute"))


def episode(cli, wob, task, seed):
    page = cli.act("goto", wob.url(f"{task}.html?seed={seed}"))
    return cli.act("click", page.number("START"))


def social_media(cli, wob):
    page = episode(cli, wob, "social-media", 1)
    user, action = re.search(r'user (@\w+), click on the "(\w+)"', page.out).groups()
    post = page.out.partition(f" {user} ")[2]
    won = cli.act("click", re.search(rf"\[(\d+)\]<icon guessed>{action.lower()}", post)[1])
    assert re.search(r"Last reward: [01]\.", won.out)


def email_inbox(cli, wob):
    page = episode(cli, wob, "email-inbox", 1)
    sender, icon = re.search(r"email by (\w+) and click the (\w+) icon", page.out).groups()
    mail = page.out.partition(f">{sender} />")[2]
    won = cli.act("click", re.search(rf"\[(\d+)\]<icon guessed>{icon}", mail)[1])
    assert re.search(r"Last reward: [01]\.", won.out)


def modal_form(cli, site):
    form = cli.act("click", cli.act("goto", site.page(DIALOG)).number("Add address"))
    done = cli.act(
        "fill",
        form.number("Street"),
        "Storgata 1",
        ",",
        "select",
        form.number("Country"),
        "Norway",
        ",",
        "click",
        form.number(">Add /"),
    )
    assert "+ Saved Storgata 1, Norway" in done.lines


def come_back(cli, shop):
    cli.admin("stop")
    shell = Cli(cli.home, cli.home)
    assert "Welcome, admin" in shell.act("goto", f"{shop}/admin/")
    cli.commands += shell.commands - 1
    cli.bytes_read += shell.bytes_read


@pytest.fixture
def wob():
    """MiniWoB++'s pages, with the episode seeded from the URL."""
    html = Path(importlib.util.find_spec("miniwob").origin).with_name("html")
    site = Site(html)
    seeding = b"<script>Math.seedrandom(new URLSearchParams(location.search).get('seed')); core.EPISODE_MAX_TIME = 1e5</script>"
    for task in ("social-media", "email-inbox"):
        site.pages[f"/{task}.html"] = (
            (html / f"miniwob/{task}.html").read_bytes() + seeding,
            {"Content-Type": "text/html"},
        )
    yield site
    site.close()


def test_log_in_create_a_record_and_find_it(fresh, tmp_path):
    with apps.shop(tmp_path) as shop:
        page = create_order(fresh, log_in(fresh, shop))
        found = fresh.act("fill", page.number("<input.*Search"), "NEW-1", ",", "press", "Enter")
        assert "[]<table rows=1> />" in found.lines and "NEW-1" in found


@pytest.mark.slow
def test_the_twelve_jobs(fresh, tmp_path, site, wob):
    cli = fresh

    def job(steps, *arguments):
        before = cli.commands, cli.bytes_read
        result = steps(cli, *arguments)
        print(
            f"{steps.__name__:20} {cli.commands - before[0]:3} commands {cli.bytes_read - before[1]:6} bytes"
        )
        return result

    with (
        apps.shop(tmp_path) as shop,
        apps.datasette(tmp_path) as datasette,
        apps.jupyterlab(tmp_path) as lab,
    ):
        page = job(filter_and_read, job(create_order, job(log_in, shop)))
        job(delete_orders, page, tmp_path / "shop.db")
        job(query, datasette)
        job(upload_and_download, job(run_a_cell, lab))
        job(blocked_request, site)
        job(social_media, wob)
        job(email_inbox, wob)
        job(modal_form, site)
        job(come_back, shop)
    print(f"{'in all':20} {cli.commands:3} commands {cli.bytes_read:6} bytes")
    assert cli.commands <= MOST_COMMANDS and cli.bytes_read <= MOST_BYTES
