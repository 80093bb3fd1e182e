"""What a script's checks and locators accept, where a failed job looks much like a good one."""

import pytest

from support.replays import change, distill, source_of, verified

ORDERS = """<input aria-label=Customer id=customer><button onclick="save()">Save</button>
<p id=note role=status></p><table id=list></table><script>
add = (name) => list.insertRow().innerHTML = `<td>${name}<td>open<td>Ely<td>today
  <td><button onclick="fetch('/echo', {method: 'POST', body: '${name}'})">Ship</button>`;
save = async () => { await fetch('/echo', {method: 'POST'}); note.textContent = 'Order saved.'; add(customer.value) };
[].forEach(add)</script>"""


def test_a_rows_button_is_the_parameters_and_the_saved_value_is_checked(cli, site, script):
    cli("start", "--url", url := site.page(ORDERS))
    cli.act("fill", "text=Customer", "Alice", ",", "click", "button=Save")
    cli.act("click", "button=Ship")
    distill(cli, "--param", "name=Alice")
    change(site, url, "[].forEach", "['Carol', 'Bobby'].forEach")
    script.run(name="Bob")
    assert site.posts[-1] == ("/echo", b"Bob")
    change(site, url, "add(customer.value)", "0")
    assert "does not show `Bob`" in script.failure_at(3, name="Bob")


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("`Order ${Math.floor(1e9 * Math.random())} placed`", "'Order could not be placed'"),
        ("`Last backup: ${new Date().toISOString()}`", "'Last backup: failed'"),
        ("`Paid ${amount.value} EUR`", "`Paid ${amount.value.replace('.', '')} EUR`"),
    ],
    ids=["id", "time", "decimal"],
)
def test_what_varies_does_not_stand_for_a_failure(cli, site, script, good, bad):
    page = f"<input aria-label=Amount id=amount><button id=go>Go</button><p id=out></p><script>go.onclick = () => out.textContent = {good}</script>"
    cli("start", "--url", url := site.page(page))
    cli.act("fill", "text=Amount", "12.50", ",", "click", "button=Go")
    verified(cli, "--param", "amount=12.50")
    script.run(amount="19.99")
    change(site, url, good, bad)
    assert "does not show" in script.failure_at(3, amount="19.99")


def test_a_dialogs_text_is_compared(cli, site, script):
    cli("start", "--url", url := site.page("<button onclick=\"alert('Saved')\">Save</button>"))
    cli.act("click", "button=Save")
    cli.act("dialog", "accept")
    distill(cli)
    script.run()
    change(site, url, "Saved", "Not saved")
    assert "it shows `Not saved`" in script.failure_at(2)
    assert "now shows `dialog: Not saved`" in cli("recheck", code=1)


def test_a_new_page_may_show_the_same_time_as_the_last(cli, site, script):
    clock = "<p>Generated <script>document.write(new Date().toISOString().slice(0, 10))</script>"
    cli("start", "--url", url := site.page(f"<a href={site.page(clock)}>Next</a>"))
    cli.act("click", "text=Next")
    distill(cli)
    assert '"Generated ", Varying.TIME' in source_of(cli)
    change(site, url, "</a>", f"</a>{clock}")
    script.run()


def test_a_list_that_gains_an_id_in_each_run_is_no_difference(cli, site, monkeypatch):
    page = """<button onclick="add()">Add</button><table id=list></table><script>add = async () => {
      await fetch('/echo', {method: 'POST'}); const count = +await (await fetch('/count')).text();
      list.innerHTML = Array.from({length: count}, (_, n) => `<tr><td>${n + 1}<td>Order`).join('') }</script>"""
    site.pages["/count"], earlier = (b"", {}), len(site.posts)

    class Counting(dict):
        def __getitem__(self, path):
            count = str(len(site.posts) - earlier + 1).encode()
            return (count, {}) if path == "/count" else super().__getitem__(path)

    monkeypatch.setattr(site, "pages", Counting(site.pages))
    cli("start", "--url", site.page(page))
    cli.act("click", "button=Add")
    assert "no difference" in cli("recheck")


def test_a_held_write_is_not_replayed_unasked(cli, site, script):
    page = "<button onclick=\"fetch('/echo', {method: 'POST'})\">Pay</button>"
    cli("start", "--url", site.page(page), "--writes", "ask", "--allow-host", "127.0.0.1")
    assert "is held" in cli.act("click", "button=Pay")
    assert "held for a person" in cli("recheck", code=2)
    assert "step 2 cannot be replayed" in distill(cli)
    sent = len(site.posts)
    with pytest.raises(NotImplementedError, match="held for a person"):
        script.run()
    assert len(site.posts) == sent
