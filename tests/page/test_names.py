"""The rules by which a name matches, alone and as a link of `A >> B`."""

import pytest

LOG = """<script>log = []
addEventListener('click', (event) => { event.preventDefault(); log.push(event.composedPath().find((el) => el.id)?.id) })
</script>"""
NEVER = "NO_SUCH_NAME"


def outcome(cli, html, target):
    """The id of what a click on the target hits, or the reason for which it is refused."""
    cli.visit(LOG + html)
    reply = cli.act("click", target, "--timeout", 900, code=None)
    log = cli.eval("log")
    # On a busy machine the short time can run out after the click, which the reply still reports.
    assert len(log) == reply.out.startswith("ok clicked"), reply
    assert bool(log) == (reply.code == 0 or "Every step was performed" in reply), reply
    return log[0] if log else reply.err.split()[1].rstrip(":")


@pytest.mark.parametrize(
    ("html", "target", "wanted"),
    [
        ("<button id=a>SAVE</button><button>Save all</button><p>Save</p>", "text=save", "a"),
        ("<button id=a>Save  all</button>", "text=saveall", "a"),
        ("<button id=a style='text-transform: uppercase'>Straße</button>", "text=straße", "a"),
        ("<button><span>1</span> <span>2</span></button><p id=a>12</p>", "text=12", "a"),
        ("<button><b>Delete</b> account</button>", "text=Delete", NEVER),
        (
            "<button style='display: flex; gap: 6px'><b>Delete</b><i>all</i></button>",
            "text=Delete",
            NEVER,
        ),
        ("<a href=#><span>Don't</span> <span>save</span></a>", "text=save", NEVER),
        ("<button>Do not save any of these changes</button>", "text=save", NEVER),
        ("<p>Delete <b>3</b> files</p>", "text=3", NEVER),
        ("<button>Inbox <span>3</span></button>", "text=3", NEVER),
        ("<button>Page 2</button>", "text=Page", NEVER),
        ("<button>+5</button><button>$5</button><button>C++</button>", "text=5", NEVER),
        ("<button>C++</button>", "text=C", NEVER),
        ("<p>The total to pay is now $10.50</p>", "text=$10", NEVER),
        ("<button id=a><div>Pro plan</div><div>$10 a month</div></button>", "button=Pro plan", "a"),
        ("<button id=a>Export…</button>", "text=Export", "a"),
        ("<button>Export…</button><button id=a>Export</button>", "text=Export", "a"),
        ("<button id=a>＋ New</button>", "text=New", "a"),
        (
            "<button id=a><img alt=disk width=9 height=9> Store <i>(4)</i></button>",
            "button=Store",
            "a",
        ),
        ("<label>Name * <input id=a></label><label>Names <input></label>", "text=Name*", "a"),
        ("<input id=a aria-label=Query placeholder='Find a town'>", "input=Find a town", "a"),
        ("<p>Due <span style='margin-left: 3em' id=a>today</span></p>", "text=today", "a"),
        ("<p id=a>The parcel has <b>left</b> the depot today</p>", "text=has left the", "a"),
        ("<p>Please read our <a href=#x id=a>refund policy</a> first</p>", "text=policy", "a"),
        ("<p id=a>小包は今朝早く倉庫を出発しました</p>", "text=倉庫", "a"),
        ("<style>#a::after { content: 'Sold' }</style><p id=a></p>", "text=Sold", "a"),
        ("<pre id=a>one\ntwo\nthree</pre>", "text=two", "a"),
        ("<button id=a>Next >> </button>", "text=Next >>", "a"),
        (
            "<button>Delete</button><button>Delete all</button>",
            "button=Delete*",
            "AMBIGUOUS_TARGET",
        ),
        ("<button disabled>Save</button><h2>Save</h2>", "text=Save", "ELEMENT_DISABLED"),
        (
            "<header style='position: fixed; inset: 0 0 auto; height: 60px; background: white'></header>"
            "<button>Add</button><p style='height: 200px'></p><button>Add</button><p style='height: 2000px'>",
            "button=Add",
            "AMBIGUOUS_TARGET",
        ),
        (
            "<p style='height: 2000px'></p><button>Add</button>"
            "<div style='position: fixed; inset: 0; background: #0008'><button id=a>Add</button></div>",
            "button=Add",
            "a",
        ),
    ],
)
def test_a_name(pages, html, target, wanted):
    assert outcome(pages, html, target) == wanted


TOOLBAR = "<button>Edit</button>"
ROWS = {
    "table": "<table><tr><td>Ann<td>{}<tr><td>Bob<td>{}</table>",
    "list": "<ul><li><div>Ann</div><div>guest {}</div><li><div>Bob</div><div>guest {}</div></ul>",
    "plain": "<div><div><span>Ann</span> {}</div><div><span>Bob</span> {}</div></div>",
    "bare": "<div><p>Ann {}</p><p>Bob {}</p></div>",
    "cards": "<div style='display: flex'>"
    + "".join(
        f"<div class=card><div><h3>{name}</h3></div><div>{{}}</div></div>"
        for name in ("Ann", "Bob")
    )
    + "</div>",
    "cells": "<style>.row {{ display: flex }} .cell {{ width: 150px }}</style>"
    + "".join(
        f"<div class=row><div class=cell>{name}</div><div class=cell>guest {{}}</div></div>"
        for name in ("Ann", "Bob")
    ),
    "grid": "<div style='display: grid; grid-template-columns: 9em 9em'>"
    "<span>Ann</span><div>{}</div><span>Bob</span><div>{}</div></div>",
    "headings": "<h2>Ann</h2><p>guest</p>{}<h2>Bob</h2><p>guest</p>{}",
    "terms": "<dl><dt>Ann<dd>{}<dt>Bob<dd>{}</dl>",
    "lines": "<div>Ann {}<br>Bob {}</div>",
}


@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
def test_a_row_has_its_own_button_and_never_anothers(pages, rows):
    ann, bob = "<button id=ann>Edit</button>", "<button id=bob>Edit</button>"
    assert outcome(pages, TOOLBAR + rows.format(ann, bob), "text=Bob >> button=Edit") == "bob"
    pages.act("click", "text=Ann>>text=Edit")
    assert pages.eval("log") == ["bob", "ann"]
    assert outcome(pages, TOOLBAR + rows.format("", bob), "text=Ann >> button=Edit") == NEVER
    assert outcome(pages, rows.format(ann, ""), "text=Bob >> button=Edit") == NEVER


@pytest.mark.parametrize(
    ("html", "target", "wanted"),
    [
        (
            "<article><ul><li>Milk<li>Eggs</ul><button id=a>Order</button></article>"
            "<article><ul><li>Tea<li>Jam</ul><button>Order</button></article>",
            "text=Eggs >> button=Order",
            "a",
        ),
        ("<ul><li>Milk<li>Eggs</ul><button>Delete</button>", "text=Eggs >> button=Delete", NEVER),
        (
            "<div class=a>Plan</div><div class=b>Account <button>Close</button></div>",
            "text=Plan >> button=Close",
            NEVER,
        ),
        (
            "<ul><li><span>Work</span> <button id=a>Rename</button><ul><li>Notes <button>Rename</button></ul></ul>",
            "text=Work >> button=Rename",
            "a",
        ),
        (
            "<table><tr><td><input type=checkbox aria-label=Ann><td><a href=#1>Ann</a><td><button id=a>Edit</button>"
            "<tr><td><td>Bob<td><button>Edit</button></table>",
            "text=Ann >> button=Edit",
            "a",
        ),
        (
            "<p>Ann <button>Edit</button><p>Ann <button>Edit</button>",
            "text=Ann >> button=Edit",
            "AMBIGUOUS_TARGET",
        ),
        (
            "<nav aria-label=Side><a href=#1 id=a>Help</a></nav><a href=#2>Help</a>",
            "nav=Side >> a=Help",
            "a",
        ),
        ("<p class=x>Ann <b id=a class=y>✎</b><p>Bob <b class=y>✎</b>", "css=.x >> css=.y", "a"),
        (
            "<table><tr><th colspan=2>Who<th>Note<tr><td rowspan=2>A<td>Ann<td><tr><td>Bob<td id=a></table>",
            "text=Bob >> column=Note",
            "a",
        ),
        (
            "<table><tr><th>Who<th>Age<tr><td>Ann<td>3</table><table><tr><th>Who<th>Note<tr><td>Bob<td>x</table>",
            "text=Ann >> column=Note",
            NEVER,
        ),
        (
            "<style>.row { display: flex } .row > * { width: 90px; min-height: 20px }</style><div>"
            "<div class=row><b>Who</b><b>Note</b></div><div class=row><div>Ann</div><div></div></div>"
            "<div class=row><div>Bob</div><div id=a></div></div></div>",
            "text=Bob >> column=Note",
            "a",
        ),
    ],
)
def test_a_chain(pages, html, target, wanted):
    assert outcome(pages, html, target) == wanted


def test_a_chain_takes_any_anchor_and_serves_every_command(pages, site):
    inner = site.page("<button onclick='this.append(`!`)'>Pay</button>", "localhost")
    page = pages.visit(
        f"<button>Pay</button><iframe title=Till src={inner}></iframe>"
        "<table><tr><th>Who<th>Town<tr><td><a href=#1>Ann</a><td>Ely<tr><td>Bob<td>York</table>"
    )
    assert ">Pay! />" in pages.act("click", "iframe=Till >> button=Pay")
    town = f"{page.number('Ann')} >> column=Town"
    assert pages.eval("(cell) => cell.textContent", town) == "Ely"
    assert "Ely" in pages.snapshot("--in", town)
    pages.act(
        "expect", "text=Bob >> column=Town", "text=york", ",", "expect", "text=Cy >> a=*", "gone"
    )
    assert "needs a row" in pages.act("click", "column=Town", code=2)
    assert "up to 10 links" in pages.act("click", " >> ".join(["text=Ann"] * 11), code=2)
    assert "such as text=NAME" in pages.act("click", "text=Bob >> York", code=1)


def test_a_row_that_a_script_equips_on_hover(pages):
    pages.visit(
        f"""{LOG}<section><button>Archive</button><ul><li>Ann<li>Bob</ul></section><script>
        for (const row of document.querySelectorAll('li')) {{
          row.onmouseenter = () => setTimeout(() => row.insertAdjacentHTML('beforeend', `<button id=${{row.innerText}}>Archive</button>`), 50);
          row.onmouseleave = () => row.querySelector('button')?.remove();
        }}</script>"""
    )
    pages.act("click", "text=Bob >> button=Archive", ",", "click", "text=Ann >> button=Archive")
    assert pages.eval("log") == ["Bob", "Ann"]


@pytest.mark.parametrize(
    "start",
    ["setTimeout(show, 2200)", "setTimeout(() => fetch('/echo?delay=1200').then(show), 1100)"],
)
def test_words_of_a_text_wait_for_the_whole_name_that_is_on_its_way(pages, start):
    pages.visit(
        f"""{LOG}<p>You can undo this for ten seconds</p><button onclick="{start}">Remove</button>
        <script>show = () => document.body.insertAdjacentHTML('beforeend', '<button id=a>Undo</button>')</script>"""
    )
    pages.act("click", "button=Remove", ",", "click", "text=Undo")
    assert pages.eval("log")[-1] == "a"


def test_a_missing_name_is_refused_once_the_page_is_at_rest(pages):
    pages.visit(
        "<p id=clock></p><button>Delete 3 files</button><script>setTimeout(() => {}, 600000);"
        "setInterval(() => fetch('/echo').then(() => clock.textContent = Date.now()), 100)</script>"
    )
    refusal = pages.act("click", "button=Delete", "--json", code=1)
    assert "* stands for any text" in refusal and "<button>Delete 3 files" in refusal
    assert int(refusal.json["error"]["metadata"]["ms"]) < 20_000
    pages.act("click", "button=Delete*")


def test_a_replay_takes_only_the_whole_name(cli, site):
    url = site.page("<button onclick='this.after(`Done`)'>Save</button>")
    cli.visit(url)
    cli.act("click", "button=Save")
    path = url.partition(str(site.port))[2]
    site.pages[path] = (
        b"<title>Test</title><button onclick='fetch(`/lost`)'>Don't save</button>",
        {},
    )
    assert "NO_SUCH_NAME" in cli("recheck", "--steps", "2", code=1)
    assert not site.hits["/lost"]
