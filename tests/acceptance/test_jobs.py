"""Twelve everyday jobs on real applications, by names and by what earlier replies showed.

They share one budget, so they are one test. With -s it prints what each cost.
"""

import contextlib
import importlib.util
import re
import shlex
import sqlite3
from pathlib import Path

import pytest

from support import apps
from support.cli import Cli
from support.site import Site

MAX_COMMANDS = 24
MAX_BYTES = 35_000
TRY_THE_CALL = "click 'button=GET /orders.json' , click 'text=Try it out'"
DIALOG = """<button onclick="modal.hidden = false">Add address</button><p id=saved></p>
<div id=modal hidden style="position: fixed; inset: 0; background: #0008">
<form role=dialog aria-modal=true aria-label=Address style="margin: 99px; background: white"
 onsubmit="modal.hidden = true; saved.append(`Saved ${street.value}, ${land.value}`); return false">
<label>Street <input id=street></label> <label>Country <select id=land><option>Peru<option>Norway</select></label>
<button>Add</button></form></div>"""


def flow(cli, line, **options):
    return cli.act(*shlex.split(line), **options)


def log_in(cli, shop):
    cli("start", "--url", f"{shop}/admin/")
    steps = "fill text=Username admin , fill text=Password --env PW , click 'button=Log in'"
    page = flow(cli, steps, env={"PW": apps.PASSWORD})
    assert "Site administration" in page
    return page


def in_row(page, text, element):
    row = next(line for line in page.out.splitlines() if line.startswith("|") and text in line)
    return re.search(rf"\[(\d+)\]<{element}", row)[1]


def create_order(cli, page):
    form = flow(
        cli,
        f"""click {in_row(page, ">Orders", "a>Add")} , fill input=Ref ORD-0001 ,
        fill text=Total 12.34 , select combobox=Customer 'Ivy Quinn' , select text=Status Paid ,
        click button=Save""",
    )
    assert "! Order with this Ref already exists." in form.lines
    page = flow(cli, "fill input=Ref NEW-1 , click button=Save")
    assert re.search(r"NEW-1 /> \| Ivy Quinn \| Paid \| 12.34", page.out)


def filter_and_read(cli):
    assert "100 orders" in cli.act("click", "a=Shipped")
    assert "| Shipped | 157.83 |" in cli.snapshot("--find", "ORD-0257")


def delete_orders(cli, database):
    assert "Successfully deleted 2 orders" in flow(
        cli,
        """check 'text=ORD-0299 >> checkbox=*' , check checkbox=*ORD-0296 ,
        select select=Action 'Delete selected orders' , click button=Go , click button=Yes*""",
    )
    with contextlib.closing(sqlite3.connect(database)) as data:
        assert data.execute("select ref from shop_order where ref > 'ORD-0294'").fetchall() == [
            ("ORD-0295",),
            ("ORD-0297",),
            ("ORD-0298",),
        ]


def query(cli, datasette):
    editor = cli.act("goto", f"{datasette}/shop?sql=select+1").number("<editor")
    sql = "select count(*) as n from shop_customer"
    assert "| 30 |" in flow(cli, f"fill {editor} '{sql}' , click 'text=Run SQL'").lines


def run_a_cell(cli, lab):
    steps = f"goto {lab}/lab?token=test , wait --text 'Python 3' --timeout 90000"
    launcher = flow(cli, steps).number("Python 3")
    steps = "wait --text Idle , fill focus 'print(6 * 7000)' , press Shift+Enter --until 42000"
    assert "42000" in flow(cli, f"click {launcher} , {steps} --timeout 90000")


def upload_and_download(cli):
    (cli.folder / "note.txt").write_text("hello")
    listed = flow(cli, "upload 'text=Upload Files' note.txt --until hello")
    file = listed.number("<(button|clickable).*>note.txt")
    reply = flow(cli, f"click {file} --right , click menuitem=Download --timeout 60000")
    assert Path(re.search(r"downloaded: (\S+)", reply.out)[1]).read_text() == "hello"


def blocked_request(cli, site):
    reply = flow(cli, f"tab new {site.url('swagger.html')} , {TRY_THE_CALL} , click text=Execute")
    assert "/orders.json, blocked by CORS" in reply


def episode(cli, wob, task, seed):
    return cli.act("goto", wob.url(f"{task}.html?seed={seed}"), ",", "click", "text=START")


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
    done = flow(
        cli,
        f"""goto {site.page(DIALOG)} , click 'text=Add address' , fill text=Street 'Storgata 1' ,
        select text=Country Norway , click button=Add""",
    )
    assert "Saved Storgata 1, Norway" in done.lines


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
        create_order(fresh, log_in(fresh, shop))
        found = flow(fresh, "fill input=Search NEW-1 , press Enter")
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
        job(create_order, job(log_in, shop))
        job(filter_and_read)
        job(delete_orders, tmp_path / "shop.db")
        job(query, datasette)
        job(run_a_cell, lab)
        job(upload_and_download)
        job(blocked_request, site)
        job(social_media, wob)
        job(email_inbox, wob)
        job(modal_form, site)
        job(come_back, shop)
    print(f"{'in all':20} {cli.commands:3} commands {cli.bytes_read:6} bytes")
    assert cli.commands <= MAX_COMMANDS and cli.bytes_read <= MAX_BYTES
