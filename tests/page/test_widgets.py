"""The verbs for what takes no text: sliders, ratings, dropdowns, trees, long lists and sortable rows."""

import json
import re

import pytest

from support.site import PAGES

POINTER_SLIDER = """<div id=track style='position: relative; width: 400px; height: 12px; margin: 40px; background: silver'>
<div id=thumb role=slider aria-label=Zoom aria-valuemin=10 aria-valuemax=90 aria-valuenow=10
  style='position: absolute; width: 12px; height: 12px; background: navy'></div></div><script>
thumb.onpointerdown = (down) => { thumb.setPointerCapture(down.pointerId); thumb.onpointermove = ({x}) => {
  const share = Math.min(1, Math.max(0, (x - track.offsetLeft - 20) / 360));
  thumb.ariaValueNow = Math.round(10 + 80 * share); thumb.style.left = `${14 + 360 * share}px` } };
thumb.onpointerup = () => thumb.onpointermove = null</script>"""


def stepped(attributes, step, words="null"):
    return f"""<div id=knob tabindex=0 aria-label=Size {attributes} style='width: 30px; height: 30px'></div>
    <script>knob.onkeydown = ({{key}}) => {{
      const to = +knob.ariaValueNow + ({{ArrowUp: 1, ArrowDown: -1}}[key] ?? 0) * {step};
      knob.ariaValueNow = +Math.max(knob.ariaValueMin, Math.min(knob.ariaValueMax, to)).toFixed(2);
      knob.ariaValueText = {words}?.[knob.ariaValueNow] ?? null }}</script>"""


def test_a_slider_that_only_the_pointer_moves(pages):
    pages.visit(POINTER_SLIDER)
    for value in (73, 12, 90):
        assert f'value="{value}" min=10 max=90' in pages.act("fill", "slider=Zoom", value)
    assert "a number from 10 to 90. Nothing was done" in pages.act(
        "fill", "slider=Zoom", 95, code=1
    )
    assert "Use fill." in pages.act("type", "slider=Zoom", 20, code=1)


def test_a_slider_is_dragged_to_a_value_that_its_keys_step_over(pages):
    keys = "({ArrowRight: 5, ArrowLeft: -5})[key] ?? 0"
    pages.visit(
        f"{POINTER_SLIDER}<script>thumb.tabIndex = 0; thumb.onkeydown = ({{key}}) => "
        f"thumb.ariaValueNow = +thumb.ariaValueNow + ({keys})</script>"
    )
    assert 'value="37"' in pages.act("fill", "slider=Zoom", 37)


def test_select_names_the_dropdown_that_the_page_has_drawn_in_its_place(pages):
    pages.visit(
        """<style>span, li { cursor: pointer }</style><main id=app></main><script>
        const draw = (value, before) => app.innerHTML = `${before}<div><span onclick='menu.hidden = false'>${value} ▾</span>
          <ul id=menu hidden><li onclick='draw("Courier", "<a></a>")'>Courier<li onclick=''>Van</ul></div>`;
        draw("Post", "")</script>"""
    )
    reply = pages.act("select", "text=Post", "Courier")
    assert re.search(r'ok selected "Courier" in \[\d+\]<clickable>Courier ▾ />\n', str(reply))


def test_a_spin_button_and_a_slider_with_words(pages):
    pages.visit(stepped("role=spinbutton aria-valuemin=-1 aria-valuemax=2 aria-valuenow=0", 0.1))
    assert 'value="-0.7"' in pages.act("fill", "number=Size", "--", "-0.7")
    assert "INPUT_REJECTED" in pages.act("fill", "number=Size", 0.25, code=1)
    attributes = "role=slider aria-valuemin=0 aria-valuemax=2 aria-valuenow=1 aria-valuetext=Medium"
    pages.visit(stepped(attributes, 1, "['Small', 'Medium', 'Large']"))
    assert 'value="Large"' in pages.act("fill", "slider=Size", "large")
    assert 'value="Large"' in pages.act("fill", "slider=Size", "Huge", code=1)


def test_ratings_with_no_roles_or_in_reverse_and_choices_that_are_none(pages):
    radios = "".join(
        f"<input type=radio name=s id=s{n} value={n} hidden><label for=s{n}>★</label>"
        for n in (5, 4, 3, 2, 1)
    )
    pages.visit(
        f"""<p id=food onclick='chosen = [...this.children].indexOf(event.target) + 1'>{"<i>☆</i>" * 5}</p>
        <form id=form><p id=room style='display: flex; flex-direction: row-reverse'>{radios}</p></form>
        <p id=size role=radiogroup>{"".join(f"<label><input type=radio name=z>{one}</label>" for one in "SML")}</p>"""
    )
    pages.act("fill", "css=#food", 2, ",", "fill", "css=#room", 4)
    assert pages.eval("[chosen, form.s.value]") == [2, "4"]
    assert "1, 2, 3, 4, 5" in pages.act("fill", "css=#food", 6, code=1)
    assert "WRONG_VERB" in pages.act("fill", "css=#size", 2, code=1)


def test_a_dropdown_with_no_roles_on_a_page_that_draws_everything_again(pages):
    pages.visit(
        """<div id=app></div><script>rights = {Ann: 'Viewer', Bob: 'Editor'}; let open;
        const list = () => `<ul style='position: absolute; margin: 0; background: white'><li>Owner<li>Editor<li>Viewer</ul>`;
        const draw = () => app.innerHTML = Object.entries(rights).map(([who, right]) =>
          `<div data-who=${who}><span>${who}</span> <button>${right}</button>${open == who ? list() : ''}</div>`).join('');
        app.onclick = ({target}) => { const {who} = target.closest('[data-who]').dataset;
          if (target.matches('li')) rights[who] = target.textContent;
          open = target.matches('button') && open != who ? who : null; draw() };
        draw()</script><form><button type=submit>Send</button></form>"""
    )
    pages.act("select", "text=Ann >> button=*", "Editor")
    pages.act("click", "text=Bob >> button=*", ",", "select", "text=Bob >> button=*", "Owner")
    assert "Owner|Editor|Viewer" in pages.act("select", "button=Editor", "Guest", code=1)
    assert pages.eval("[rights, document.querySelector('ul')]") == [
        {"Ann": "Editor", "Bob": "Owner"},
        None,
    ]
    assert "Nothing was done" in pages.act("select", "button=Send", "Owner", code=1)


def test_sections_of_every_sort_are_opened_and_shut(pages):
    page = pages.visit(
        """<details id=native><summary>Delivery</summary>By post</details>
        <h3 onclick='plain.hidden = !plain.hidden'>Returns</h3><p id=plain hidden>In 30 days</p>
        <div role=tree><div role=treeitem id=node tabindex=0 aria-expanded=false onclick='chosen = true'
          onkeydown='this.ariaExpanded = event.key == `ArrowRight`'>Files</div><div role=treeitem>Leaf</div></div>
        <table><tr><td><button id=more aria-expanded=false aria-label=Details onclick='this.ariaExpanded = this.ariaExpanded == `false`'>+</button>
          <td>Order 7<tr><td><td>Order 8</table><script>chosen = false</script>"""
    )
    assert "[]<button collapsed>Delivery />" in page
    state = "[native.open, !plain.hidden, node.ariaExpanded == 'true', more.ariaExpanded == 'true']"
    for verb, wanted in [
        ("expand", True),
        ("expand", True),
        ("collapse", False),
        ("collapse", False),
    ]:
        for name in ("Delivery", "Returns", "Files", "Order 7"):
            pages.act(verb, f"text={name}")
        assert pages.eval(state) == [wanted] * 4
    assert pages.eval("chosen") is False
    assert "Nothing was done" in pages.act("expand", "text=Leaf", code=1)


def test_a_scroll_looks_both_ways_and_says_how_far(pages, site):
    pages.visit(site.url("targets/target-virtual-rows.html"))
    pages.eval("pane.scrollTop = 9000")
    assert "scrolled to []<button>REQ-340" in pages.act("scroll", "--to", "text=REQ-340")
    refusal = pages.act("scroll", "--to", "text=REQ-999", "--in", "pane=Requests", code=1)
    assert re.search(r"NO_SUCH_NAME.* through 39(\.\d)? pages, to the end", refusal.err), (
        refusal.err
    )


def test_repeats_follow_a_label_that_counts_and_stop_where_it_goes(pages):
    pages.visit(
        "<button onclick='this.textContent = `Add one to ${++n}`; if (n == 5) this.remove()'>Add</button><script>n = 0</script>"
    )
    assert "ok clicked []<button>Add /> 3 times" in pages.act("click", "button=Add", "--times", 3)
    assert "It was done 2 of 9 times." in pages.act("click", "button=Add*", "--times", 9, code=1)
    assert pages.eval("n") == 5
    for times in (0, 1001):
        pages.act("press", "a", "--times", times, code=2)


@pytest.mark.parametrize(
    "options",
    [
        "{handle: '.grip'}",
        "{handle: '.grip', forceFallback: true}",
        "{delay: 300, forceFallback: true}",
    ],
)
def test_a_sortable_list_is_dragged_by_its_grips_or_after_a_hold(pages, options):
    row = "<li style='padding: 10px'><i class=grip>≡</i> <span>{}</span>"
    pages.visit(
        f"<ul id=list>{''.join(map(row.format, ['Chop', 'Fry', 'Serve']))}</ul>"
        f"<script src=/npm/sortablejs/Sortable.min.js></script><script>Sortable.create(list, {options})</script>"
    )
    pages.act("drag", "text=Chop", "text=Serve")
    assert pages.eval("list.innerText.match(/\\w+/g)") == ["Fry", "Serve", "Chop"]


def test_a_drag_that_only_selects_text_fails_and_one_timed_by_the_clock_is_held(pages):
    rows = "<p id=a>Chop the onions</p><p id=b>Serve it hot</p>"
    pages.visit(rows)
    assert "DRAG_IGNORED" in pages.act("drag", "text=Chop the onions", "text=Serve it hot", code=1)
    pages.visit(
        f"""{rows}<script>a.onpointerdown = (down) => {{ let wait;
        onpointermove = (move) => wait ??= move.timeStamp - down.timeStamp;
        onpointerup = () => wait > 450 && b.after(a) }}</script>"""
    )
    pages.act("drag", "text=Chop the onions", "text=Serve it hot")
    assert pages.eval("b.nextElementSibling.id") == "a"


def test_a_state_that_a_page_never_updates_is_not_the_truth(pages):
    pages.visit("<label><input type=checkbox aria-checked=false id=box> Gift</label>")
    assert "<checkbox checked>" in pages.act("check", "text=Gift")
    pages.act("check", "text=Gift")
    assert pages.eval("box.checked") is True


@pytest.mark.parametrize("verb", ["fill", "type"])
@pytest.mark.parametrize(
    "back",
    [
        "onfocus='code.focus()'",
        "onfocus='queueMicrotask(() => setTimeout(() => code.focus()))'",
        "onkeyup='code.focus()'",
    ],
)
def test_text_never_follows_the_focus_back_to_another_field(pages, verb, back):
    pages.visit(
        f"<input id=code aria-label=Postcode value=AB1><input id=street aria-label=Street {back}>"
    )
    reply = pages.act(verb, "text=Street", "Mill Lane", code=None)
    assert pages.eval("code.value") == "AB1"
    assert (reply.code == 0) == (pages.eval("street.value") == "Mill Lane"), reply


def test_editing_keys_follow_the_pages_system(cli):
    cli.visit("Empty")
    cli(
        "emulate",
        "--user-agent",
        "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) Chrome/140.0.0.0 Safari/537.36",
    )
    cli.visit(
        """<link rel=stylesheet href=/npm/codemirror5/lib/codemirror.css><script src=/npm/codemirror5/lib/codemirror.js></script>
        <div id=box></div><div id=rich contenteditable aria-label=Note>old</div><input id=plain aria-label=Word value=old>
        <script>editor = CodeMirror(box, {value: 'old\\ntext'})</script>"""
    )
    cli.act(
        "fill",
        "css=.CodeMirror",
        "new",
        ",",
        "type",
        "css=.CodeMirror",
        "er",
        ",",
        "fill",
        "text=Note",
        "new",
    )
    cli.act("click", "text=Word", ",", "press", "ControlOrMeta+a", ",", "type", "focus", "new")
    assert cli.eval("[editor.getValue(), rich.textContent, plain.value]") == ["newer", "new", "new"]


def test_an_outcome_cuts_what_its_data_keeps(pages):
    name, text = "A label " * 20 + "ends", "Some words " * 30
    pages.visit(f"<textarea aria-label='{name}'></textarea>")
    [outcome] = pages.act("fill", "textarea=A label*", text, "--json").json["outcomes"]
    assert len(outcome["text"]) < 130
    assert (outcome["element"]["name"], outcome["element"]["states"]["value"]) == (name, text)


REPLAYED = """target-click-times target-press-times target-slider-two-thumbs target-stars target-tree-expander
target-tree-indent target-day-in-week target-hover-hidden target-hover-actions target-grip target-virtual-rows
target-endless-feed target-plain-dropdown target-empty-cell target-chips""".split()  # noqa: SIM905


@pytest.mark.parametrize("page", REPLAYED)
@pytest.mark.sampled
def test_the_verbs_are_distilled_and_rechecked(cli, site, page):
    cases = json.loads((PAGES / "targets/cases.json").read_text())
    [case] = [one for one in cases if one["page"] == f"{page}.html"]
    first = cli.visit(site.url(f"targets/{page}.html"))
    for step in (step for step in case["steps"] if step[0] != "sleep"):
        cli.act(*(first.number(word[2:]) if word.startswith("@@") else word for word in step))
    assert "no difference" in cli("recheck")
    cli("distill", "-o", "flow.py")
    cli("run", "flow.py")
    assert cli.eval("document.title") == "PASS"


def test_a_chip_counts_though_its_option_is_no_longer_listed(pages):
    page = pages.visit(
        """<div class=field><div><span id=chips></span><input id=box role=combobox aria-label=Colours aria-controls=list></div></div>
        <div class=field><div><input role=combobox aria-label=Sizes></div></div>
        <div id=list role=listbox hidden></div><script>chosen = ['Red', 'Green'];
        draw = () => { chips.innerHTML = chosen.map((one) => `<span>${one} <button aria-label=Remove value=${one}>×</button></span>`).join('');
          list.innerHTML = ['Red', 'Green', 'Blue'].filter((one) => !chosen.includes(one)).map((one) => `<p role=option>${one}`).join('') };
        box.onclick = () => list.hidden = false; box.onkeydown = () => list.hidden = true;
        list.onclick = ({target}) => { chosen.push(target.textContent); list.hidden = true; draw() };
        chips.onclick = ({target}) => { chosen = chosen.filter((one) => one != target.value); draw() }; draw()</script>"""
    )
    for labels in (["Green", "Blue"], ["Blue"]):
        pages.act("select", page.number("Colours"), *labels)
        assert pages.eval("chosen") == labels


def test_select_chooses_no_leaf_of_a_tree_while_it_searches(pages):
    leaves = "".join(
        f"<div role=treeitem aria-expanded=false onclick='box.textContent = textContent'>{name}</div>"
        for name in ("Issue", "Revoke")
    )
    pages.visit(
        f"""<div id=box role=combobox aria-label=Path aria-controls=tree aria-expanded=false tabindex=0
        onclick="tree.hidden = false; ariaExpanded = true">None</div><div id=tree role=tree hidden>{leaves}</div>"""
    )
    assert "NO_SUCH_OPTION" in pages.act("select", "combobox=Path", "Rotate", code=1)
    assert pages.eval("box.textContent") == "None"


def test_a_failed_search_for_an_option_takes_no_chip_away(pages):
    pages.visit(
        """<div><span id=chips>Red</span><input id=box role=combobox aria-label=Colours aria-controls=list></div>
        <div id=list role=listbox hidden><p role=option>Green</div><script>box.onclick = () => list.hidden = false;
        box.onkeydown = ({key, ctrlKey}) => { if (ctrlKey || (key == 'Backspace' && !box.value)) chips.textContent = '' }</script>"""
    )
    assert "NO_SUCH_OPTION" in pages.act("select", "combobox=Colours", "Mauve", code=1)
    assert pages.eval("[chips.textContent, box.value]") == ["Red", ""]
