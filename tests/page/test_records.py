"""No number and no name ever acts on another record, however a page draws its rows."""

import json
import random
import re

import pytest

# Each draws one record. A shape's `list` is what holds the records.
SHAPES = {
    "table": (
        "<table><tbody id=list></table>",
        "<tr><td>{name}<td>{note}<td><button>Edit</button>",
    ),
    "items": ("<ul id=list></ul>", "<li><b>{name}</b> <small>{note}</small> <button>Edit</button>"),
    "cards": (
        "<div id=list></div>",
        "<div class=card><div class=top><h3>{name}</h3></div><p>{note}</p>"
        "<div class=actions><button>Edit</button></div></div>",
    ),
    "plain": (
        "<div id=list></div>",
        "<div><span>{name}</span> <i>{note}</i> <a href=#>Edit</a></div>",
    ),
    "icons": (
        "<div id=list></div>",
        "<div class=row><button aria-label=Edit>✎</button><div>{name}</div><div>{note}</div></div>",
    ),
}
PAGE = """<h1>People</h1>{holder}<script>
hits = [];
list.onclick = (event) => {{
  event.preventDefault();
  if (event.target.matches("a, button")) hits.push([...list.children].find((row) => row.contains(event.target)).record);
}};
function draw(records, how) {{
  const html = ({{name, note}}) => {row}.replace("{{name}}", name).replace("{{note}}", note);
  const made = records.map((record) => {{
    const holder = list.cloneNode();
    holder.innerHTML = html(record);
    return holder.firstElementChild;
  }});
  const texts = (row) => [...row.querySelectorAll("*")].filter((el) => !el.childElementCount);
  const old = [...list.children];
  const rows = made.map((row, at) => {{
    const kept = how == "keyed" ? old.find((one) => one.record == records[at].id) : how == "recycled" && old[at];
    if (kept) texts(kept).forEach((el, part) => {{
      const text = texts(row)[part].textContent;
      if (el.textContent != text) el.textContent = text;
    }});
    return Object.assign(kept || row, {{record: records[at].id}});
  }});
  for (const row of old) if (!rows.includes(row)) row.remove();
  rows.forEach((row, at) => list.children[at] == row || list.insertBefore(row, list.children[at] ?? null));
}}
</script>"""
# Some names are a part of another, and two records share one.
NAMES = ["Ann", "Ann Lee", "Anna", "Bob", "Bob", "Cy", "Dee", "Lee"]
RECORDS = [{"id": at, "name": name, "note": f"order {at + 11}"} for at, name in enumerate(NAMES)]


def changed(shown, chance):
    match chance.choice(["same", "reorder", "filter", "one", "page", "drop", "add"]):
        case "reorder":
            return chance.sample(shown, len(shown))
        case "filter":
            return [one for one in RECORDS if chance.random() < 0.5] or shown
        case "one":
            return [chance.choice(RECORDS)]
        case "page":
            return [one for one in RECORDS if one not in shown][:4] or shown
        case "drop":
            return shown[1:] or shown
        case "add":
            return [*[one for one in RECORDS if one not in shown][:1], *shown]
    return shown


@pytest.mark.parametrize("shape", SHAPES)
def test_rows_that_are_redrawn_reordered_filtered_and_recycled(pages, shape, long):
    cli, chance = pages, random.Random(shape)
    holder, row = SHAPES[shape]
    cli.visit(PAGE.format(holder=holder, row=json.dumps(row)))
    shown, record_of, followed = RECORDS[:4], {}, 0

    def draw(how):
        cli.eval(f"draw({json.dumps(shown)}, '{how}')")

    def read():
        numbers = re.findall(r"\[(\d+)\]<[^>]*>Edit />", cli.snapshot().out)
        for number, record in zip(numbers, shown, strict=True):
            assert record_of.setdefault(number, record) == record, "a number passed on"

    def hit_by(target):
        reply = cli.act("click", target, "--quiet", code=None)
        hits = cli.eval("hits.splice(0)")
        assert len(hits) == (reply.code == 0), reply
        return RECORDS[hits[0]] if hits else None

    draw("fresh")
    read()
    for rounds in range(18):
        if rounds >= (12 if long else 6) and followed >= 3:
            break
        shown = changed(shown, chance)
        draw(how := chance.choice(["fresh", "keyed", "recycled"]))
        if chance.random() < 0.5:
            read()
        number = chance.choice(list(record_of))
        hit = hit_by(number)
        assert hit in (None, record_of[number]), (how, shown)
        followed += hit is not None
        record = chance.choice(RECORDS)
        is_sole = [one for one in shown if one["name"] == record["name"]] == [record]
        hit = (
            hit_by(f"text={record['name']} >> text=Edit")
            if is_sole or record not in shown
            else None
        )
        assert hit == record if is_sole else not hit or hit["name"] == record["name"], (how, shown)
    assert followed >= 3
