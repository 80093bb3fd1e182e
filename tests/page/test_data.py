"""Tables as data, and PDFs as text."""

import csv
import io
import json
import re

import pytest

from support.cli import BROWSERS

PDF = {"Content-Type": "application/pdf"}


def test_a_table_as_csv_and_as_json(pages):
    pages.visit(
        """<div id=holder><table><thead><tr><th rowspan=2>Item<th colspan=2>Price<th rowspan=2>Item<tr><th>Net<th>Gross</thead>
        <tr><td><a href=#>Bolt</a>, M4<td>-1,200.50<td>$12<sup>99</sup><td><input type=checkbox checked aria-label=Keep>
        <tr hidden><td>gone
        <tr><td>one<br>two<td>+47 555 (1)<td>@cmd<td><input value='-2+3' aria-label=Sum><td hidden>x</table></div><p>Not a table"""
    )
    assert list(
        csv.reader(io.StringIO(pages.snapshot("--in", "css=#holder", "--as", "csv").out))
    ) == [
        ["Item", "Price", "Price", "Item"],
        ["Item", "Net", "Gross", "Item"],
        ["Bolt, M4", "-1,200.50", "$12^99", "true"],
        ["one\ntwo", "'+47 555 (1)", "'@cmd", "'-2+3"],
    ]
    _, second = map(json.loads, pages.snapshot("--in", "a=Bolt", "--as", "jsonl").lines)
    assert second == {
        "Item": "one\ntwo",
        "Price / Net": "+47 555 (1)",
        "Price / Gross": "@cmd",
        "Item (4)": "-2+3",
    }
    assert "NO_DATA" in pages.snapshot("--in", "text=Not a table", "--as", "csv", code=1)
    assert "needs --in" in pages.snapshot("--as", "csv", code=2)


def test_missing_rows_are_said_on_stderr(pages):
    pages.visit("<table aria-rowcount=41><tr><th>A<th>B<tr><td>1<td>2</table>")
    reply = pages.snapshot("--in", "css=table", "--as", "csv")
    assert reply.out == "A,B\n1,2\n" and "it has 40, and 1 could be read" in reply.err


def test_a_virtual_table_that_says_nothing_of_its_length(pages):
    pages.visit(
        """<div id=pane style='height: 300px; overflow: auto'><table style='border-spacing: 0'><thead style='position: sticky; top: 0'><tr><th>N<th>Kind<tbody id=rows></table></div>
        <script>(pane.onscroll = () => { const first = Math.min(185, Math.floor(pane.scrollTop / 30))
          rows.innerHTML = `<tr style='height: ${first * 30}px'></tr>` + Array.from({length: 15}, (_, n) => `<tr style='height: 30px'><td>${first + n}<td>same`).join('') +
            `<tr style='height: ${(185 - first) * 30}px'></tr>` })(); pane.style.overflowAnchor = 'none'; pane.scrollTop = 600</script>"""
    )
    assert pages.snapshot("--in", "css=table", "--as", "csv").lines == [
        "N,Kind",
        *(f"{n},same" for n in range(200)),
    ]
    assert pages.eval("pane.scrollTop") == 600


@pytest.fixture(scope="module")
def terms(pages):
    """Thirty pages, as Chromium prints them."""
    text = "<p>Nothing much is said in this line of the terms.</p>" * 12
    pages.visit(
        "".join(
            f"<section style='break-after: page'><p>Clause {n}: café [1]&lt;a</p>{text}</section>"
            for n in range(1, 31)
        )
    )
    pages("pdf", "terms.pdf")
    return (pages.folder / "terms.pdf").read_bytes()


@pytest.mark.skipif(not BROWSERS["full"], reason="only full Chromium shows a PDF")
def test_a_tab_that_shows_a_pdf_reads_by_page(cli, site, terms):
    cli.environment["BROWSERD_CHROMIUM"] = BROWSERS["full"]
    url = site.file(terms, PDF)
    (cli.folder / "terms.pdf").write_bytes(terms)
    cli.visit(f"<a href={url}>Terms</a>")
    page = cli.act("click", "a=Terms")
    assert "# Page 1 of 30\nClause 1: café \\[1]<a\n" in page.out and len(page.out.encode()) <= 8000
    following = re.search(
        r"more pages, from page \d+: session snapshot --in (page=(\d+))", page.out
    )
    assert f"Clause {following[2]}:" in cli.snapshot("--in", following[1])
    assert cli.snapshot("--find", "clause 27").lines[1:] == [
        "# Page 27 of 30",
        "Clause 27: café \\[1]<a",
    ]
    assert cli.snapshot("--all").out.count("Clause") == 30
    assert "only 30 pages" in cli.snapshot("--in", "page=31", code=2)
    cli.visit(
        f"<button onclick='fetch(`{url}`).then((r) => r.blob()).then((b) => window.open(window.URL.createObjectURL(b)))'>Make</button>"
    )
    assert "Clause 1:" in cli.act("click", "text=Make")
    assert "Clause 1:" in cli.act("goto", "./terms.pdf")


def test_a_download_is_read_as_text(cli, site, terms):
    def download(name, content):
        url = site.file(content, {"Content-Disposition": f"attachment; filename={name}"})
        return re.search(r"downloaded: \S*/(\S+) .*", cli.act("goto", url).out)

    cli.visit("<div style='background: red; height: 99px'></div>")
    cli("pdf", "scan.pdf")
    line = download("terms.pdf", terms)
    read = "inspect", "downloads"
    assert f"session inspect downloads {line[1]} --text" in line[0]
    assert "--text --page " in cli(*read, line[1], "--text").lines[-1]
    assert (
        cli(*read, line[1], "--text", "--page", "2-3", "--find", "clause").out.count("Clause") == 2
    )
    scan = download("scan.pdf", (cli.folder / "scan.pdf").read_bytes())
    assert "has no text" in cli(*read, scan[1], "--text")
    assert "it is damaged" in cli(*read, download("cut.pdf", terms[:900])[1], "--text", code=1)
    notes = download("notes.csv", "\ufeffa,b\r\n  é\r\n".encode())
    assert cli(*read, notes[1], "--text").out == "a,b\n  é\n"
    assert "UNREADABLE" in cli(*read, download("a.bin", b"\xff\xfe\x00")[1], "--text", code=1)
