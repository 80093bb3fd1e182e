"""PDFs as text: their pages, tables, columns, forms and directions."""

import re
from pathlib import Path

import pytest

from support.cli import BROWSERS
from support.pdf_files import pdf_of, text

PDF = {"Content-Type": "application/pdf"}
SAMPLES = Path(__file__).parent.parent / "pages/pdfs"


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
    assert "Clause 28" in cli.snapshot("--find", r"(?<=clause )(?<tens>2)8(?!\k<tens>)")
    assert "BAD_PATTERN: Invalid regular expression: /(?P<a>b)/i" in cli.snapshot(
        "--find", "(?P<a>b)", code=2
    )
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


@pytest.fixture
def read(pages, site):
    pages.visit("<p>Downloads</p>")

    def read(content, *flags):
        url = site.file(content, {"Content-Disposition": "attachment; filename=a.pdf"})
        name = re.search(r"downloaded: \S*/(\S+) ", pages.act("goto", url).out)[1]
        lines = pages("inspect", "downloads", name, "--text", *flags).lines
        return [line for line in lines if not line.startswith("# Page")]

    return read


def test_a_page_is_read_as_it_lies_and_not_as_it_is_drawn(read):
    def sample(name, *flags):
        return read((SAMPLES / f"{name}.pdf").read_bytes(), *flags)

    assert sample("pdf-form")[1:] == ["| Paid to | [Harbour Cafe] |", "| Amount | [1,840] |"]
    assert sample("pdf-form", "--find", "nowhere|to.*cafe") == ["| Paid to | [Harbour Cafe] |"]
    assert sample("pdf-by-column", "--find", "2 may alder")[1] == "| 2 May | Alder Mills | 150 |"
    assert sample("pdf-empty-cells", "--find", "4 may") == [
        "| Date | Item | Paid out | Paid in |",
        "| 4 May | Transfer | | 40.00 |",
    ]
    assert sample("pdf-arabic") == ["المبلغ المستحق 250 دينار"]
    assert [line.split(",")[0] for line in sample("see-pdf-turned")] == ["First", "Second", "Third"]


def test_columns_tables_and_directions_as_chromium_prints_them(pages, read):
    prose = " ".join(f"word{n} of the running text" for n in range(30))
    rows = """<tr><th>Day<th>Item<th>Out<th>In<tr><td>3<td>A grinder that came very late<td align=right>40<td>
        <tr><td>4<td>a|b [1]&lt;a<td><td align=right>7<sup>2</sup>"""
    table = [
        "| Day | Item | Out | In |",
        "| 3 | A grinder that came very late | 40 | |",
        "| 4 | a\\|b \\[1]<a | | 7^2 |",
    ]
    mixed = [
        "السلام: المبلغ 1,250.50 لشركة Acme Ltd قبل 2024-05-03 (لا تأخير).",
        "המחיר 120 עבור iPhone 15 Pro (חדש).",
    ]
    pages.visit(
        f"""<div style="columns: 2">{prose}</div><h2>A heading that runs across the table</h2>
        <table border=1 width=220>{rows}</table><p>| A line that is no row | of any table |</p>
        <p dir=rtl>{mixed[0]}<p dir=rtl>{mixed[1]}</p>
        <div style="rotate: 90deg; width: 400px; height: 400px"><table cellpadding=6>{rows}</table></div>"""
    )
    pages("pdf", "layout.pdf")
    lines = read((pages.folder / "layout.pdf").read_bytes())
    assert " ".join(lines[:-10]) == prose
    assert lines[-9:] == [*table, "\\| A line that is no row | of any table |", *mixed, *table]


def test_fields_and_ligatures_on_a_turned_page(read):
    fields = {
        "/FT /Tx /V (Ada)": "[Ada]",
        "/FT /Tx": "[___]",
        "/FT /Tx /Ff 8192 /V (hunter2)": "[password, filled]",
        "/FT /Btn /V /Yes": "[x]",
        "/FT /Btn /V /Off /AS /Off": "[ ]",
        "/FT /Btn /Ff 32768 /V /b /AS /b": "(x)",
        "/FT /Ch /Ff 131072 /Opt [[(no) (Norway)] [(se) (Sweden)]] /V (se)": "[Sweden]",
        "/FT /Ch /Ff 2097152 /Opt [(A) (B) (C)] /V [(A) (C)]": "[A, C]",
        "/FT /Tx /F 2 /V (hidden)": "____",
        "/FT /Tx /V <feff0061db40dc410062>": "[ab]",
    }
    heights = range(400, 200, -20)
    labels = "".join(text(50, y, "Q: ____") for y in heights)
    widgets = [
        f"{one} /T (f{y}) /Rect [68 {y - 4} 200 {y + 10}]"
        for one, y in zip(fields, heights, strict=True)
    ]
    glyphs = {"a": "\ufeb3", "b": "\ufefc", "c": "\ufee1", "d": "في"}
    lines = read(pdf_of(labels + text(50, 100, "cba d"), "/Rotate 180", widgets, glyphs))
    assert lines == [*(f"Q: {shown}" for shown in fields.values()), "في سلام"]
