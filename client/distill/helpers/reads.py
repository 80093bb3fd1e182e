"""Reads what a job produced, as `snapshot --as` and `--find` do."""

import csv
import io
import re

from playwright.sync_api import Locator

READ_TABLE = r"""(el) => {
  const tables = "table, [role=table], [role=grid], [role=treegrid]";
  const table = el.matches(tables) ? el : el.querySelector(tables) ?? el.closest(tables);
  const textOf = (cell) => cell.innerText.replace(/\s+/g, " ").trim() || (cell.querySelector("input:not([type=checkbox], [type=password], [type=hidden])")?.value ?? "");
  const cellsOf = (row) => [...row.querySelectorAll("th, td, [role$=cell], [role$=header]")]
    .filter((cell) => cell.checkVisibility() && cell.parentElement.closest("tr, [role=row]") === row)
    .flatMap((cell) => Array(cell.colSpan ?? 1).fill(textOf(cell)));
  const rows = [...table.querySelectorAll("tr, [role=row]")].filter((row) => row.closest(tables) === table);
  return [rows.map(cellsOf).filter((cells) => cells.length), Number(table.ariaRowCount)];
}"""


def read_rows(table: Locator) -> list[list[str]]:
    """Returns the cells of a table, or raises if it says that it has more rows than it draws."""
    rows, declared = table.evaluate(READ_TABLE)
    if declared > len(rows):
        raise AssertionError(f"the table has {declared} rows, and draws only {len(rows)}")
    return list(rows)


def read_csv(table: Locator) -> str:
    """Returns a table as CSV. Text that a spreadsheet would run as a formula gets a `'` first."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [re.sub(r"^(?=[=@]|[+-].*[^\d.,%$€£ ])", "'", cell) for cell in row]
        for row in read_rows(table)
    )
    return text.getvalue().removesuffix("\n")


def read_jsonl(table: Locator) -> list[dict[str, str]]:
    """Returns an object for each row of a table, whose keys are the headings."""
    headings, *rows = read_rows(table)
    keys: list[str] = []
    for column, heading in enumerate(headings, 1):
        keys.append(f"{heading} ({column})" if heading in keys else heading or str(column))
    return [dict(zip(keys, row, strict=False)) for row in rows]


def read_text(field: Locator) -> str:
    return str(field.evaluate("(el) => el.matches('input, textarea') ? el.value : el.innerText"))


def read_markdown(part: Locator) -> str:
    """Returns a part of the page as Markdown. It needs the package markdownify."""
    from markdownify import markdownify

    markup = part.evaluate("(el) => el.outerHTML")
    return str(markdownify(markup, heading_style="atx", bullets="-")).strip()


def read_matches(part: Locator, pattern: str) -> str:
    """Returns the lines that match a JavaScript regular expression, in any case."""
    find = r"""(el, pattern) => el.innerText.split("\n").map((line) => line.replace(/\s+/g, " ").trim())
      .filter((line) => line && new RegExp(pattern, "i").test(line)).join("\n")"""
    return str(part.evaluate(find, pattern))
