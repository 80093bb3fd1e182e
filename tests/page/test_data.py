"""Tables as data."""

import csv
import io
import json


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


def exported(pages, target):
    reply = pages.snapshot("--in", target, "--as", "csv")
    return reply.lines + reply.err.splitlines()


def test_a_cell_is_what_is_seen_in_it_and_what_its_fields_hold(pages):
    row = """<tr><td><input type=checkbox><td><a href=#{0} aria-label='Open it'>{1}</a> <button>Rename</button>
        <div class=off><a href=#bin{0}>Bin</a></div><td><a href=/ann>Ann</a><td><input value={0}><td><input type=checkbox {2}>
        <td><svg width=12 height=12 aria-hidden=true></svg><span class=off>{3}</span><td><button>Open</button>
        <td><a href=/edit/{0}>Edit</a> | <button aria-label=Delete><svg width=12 height=12></svg></button>"""
    header = "<tr><td><input type=checkbox><th><button>Item ▲</button><span class=off>Sort</span><th>By<th>Count<th>Paid<th>Sent<th>State<th>Actions"
    pages.visit(
        f"""<style>.off {{ position: absolute; left: -9999px }} tr:hover div.off {{ position: static }}</style><table><thead>{header}
        <tbody>{row.format(1, "Tea", "checked", "Yes")}{row.format(2, "<s>Milk</s>", "", "No")}<tfoot>{header}</table>"""
    )
    pages.act("hover", "css=tbody tr:first-child")
    assert exported(pages, "css=table") == [
        "Item,By,Count,Paid,Sent,State",
        "Tea,Ann,1,true,Yes,Open",
        "~~Milk~~,Ann,2,false,No,Open",
    ]


def test_tables_that_are_made_in_other_ways(pages):
    cells = (
        "<b>Item</b><b>Cost</b>",
        "<span>Tea</span><span>3</span>",
        "<span>Milk</span><span></span>",
        "<span>Jam</span><span>5</span>",
    )
    body = "<tr><td>Tea<td>3<tr><td>Milk<td><tr><td>Jam<td>5"
    pages.visit(
        f"""<style>.grid {{ display: grid; grid-template-columns: 90px 90px }} table {{ table-layout: fixed; width: 200px }}</style>
        <div id=one class=grid>{"".join(cells)}</div>
        <div id=rows>{"".join(f"<div class=grid>{row}</div>" for row in cells)}</div>
        <div id=apart><div><table><thead><tr><th>Item<th>Cost</table></div><div style='height: 40px; overflow: auto'><table id=body>{body}</table></div></div>
        <div id=copied style='position: relative'><table><tr><th>Item<th>Cost{body}</table><table style='position: absolute; top: 0; width: 100px'><tr><th>Item<tr><td>Tea</table></div>
        <div id=all role=grid aria-rowcount=4><table><tr><th>Item<th>Cost</table>
        {"".join(f"<div role=row aria-rowindex={n + 3}>{row.replace('<span', '<span role=gridcell')}</div>" for n, row in enumerate(cells[1:]))}</div>"""
    )
    assert "partial" not in pages.snapshot()
    for name in ("one", "rows", "rows > :last-child", "apart", "body", "copied", "all"):
        assert exported(pages, f"css=#{name}") == ["Item,Cost", "Tea,3", "Milk,", "Jam,5"], name


def test_rows_that_come_late_are_waited_for_or_said_to_be_missing(pages, site):
    pages.visit(
        f"""<div id=grid role=grid aria-rowcount=21 style='height: 200px; overflow: auto'><div role=row aria-rowindex=1><b role=columnheader>N</b></div>
        <div id=rows style='position: relative; height: 400px'></div></div>
        <script>let last = 20; function draw(isReady) {{ const first = Math.floor(grid.scrollTop / 20); rows.innerHTML = ''
          for (let n = first + 1; n <= Math.min(20, first + 11); n++) rows.innerHTML += `<div role=row aria-rowindex=${{n + 1}}
            style='position: absolute; top: ${{n * 20 - 20}}px'><span role=gridcell>${{isReady && n <= last ? n : 'Loading…'}}</span></div>` }}
        grid.onscroll = () => {{ draw(false); fetch('{site.url("pixel.svg")}').then(() => setTimeout(draw, 100, true)) }}; draw(true)</script>"""
    )
    assert exported(pages, "css=#grid") == ["N", *map(str, range(1, 21))]
    pages.eval("last = 18")
    *rows, note = exported(pages, "css=#grid")
    assert rows[-1] == "18" and "2 had not loaded" in note


def test_a_button_whose_label_differs_between_rows_is_data(pages):
    rows = "".join(
        f"<tr><td>{n} <button>Copy</button><td><button>{state}</button> {n} Jan"
        for n, state in enumerate(["Paid", "Paid", "Due", "Due"], 1)
    )
    pages.visit(f"<table><tr><th>Invoice<th>Status{rows}</table>")
    assert exported(pages, "css=table") == [
        "Invoice,Status",
        *("1,Paid 1 Jan", "2,Paid 2 Jan", "3,Due 3 Jan", "4,Due 4 Jan"),
    ]


def test_a_grid_that_moves_further_than_it_is_scrolled_loses_no_row(pages):
    pages.visit(
        """<div id=pane style='height: 300px; overflow: auto; overflow-anchor: none'><table style='border-spacing: 0'><tbody id=rows></table></div>
        <script>(pane.onscroll = () => { const slot = Math.min(66, Math.floor(pane.scrollTop / 30)), first = Math.min(88, Math.floor(slot * 1.35))
          rows.innerHTML = `<tr style='height: ${slot * 30}px'></tr>` + Array.from({length: 12}, (_, n) => `<tr style='height: 30px'><td>Row ${first + n}`).join('') +
            `<tr style='height: ${Math.max(0, 66 - slot) * 30}px'></tr>` })()</script>"""
    )
    assert exported(pages, "css=table") == [f"Row {n}" for n in range(100)]


def test_a_table_that_draws_most_of_its_rows_or_grows_at_its_end(pages):
    table = """<div id=pane style='height: 300px; overflow: auto; overflow-anchor: none'><table style='border-spacing: 0'><tbody id=rows></table></div>
        <script>const drawn = (first, count) => Array.from({length: count}, (_, n) => `<tr style='height: 30px'><td>Row ${first + n}`).join('');"""
    pages.visit(
        table
        + """(pane.onscroll = () => { const first = pane.scrollTop > 1500 ? 20 : 0;
        rows.innerHTML = `<tr style='height: ${first * 30}px'></tr>${drawn(first, 80)}<tr style='height: ${600 - first * 30}px'></tr>` })()</script>"""
    )
    assert exported(pages, "css=table") == [f"Row {n}" for n in range(100)]
    pages.visit(
        table
        + """rows.innerHTML = drawn(0, 30);
        pane.onscroll = () => pane.scrollTop > 500 && rows.insertAdjacentHTML('beforeend', drawn(30, 30))</script>"""
    )
    *read, note = exported(pages, "css=table")
    assert len(read) == 30 and "rows may be missing" in note
    pages.visit(f"{table}rows.innerHTML = drawn(0, 30)</script>")
    assert len(exported(pages, "css=table")) == 30
