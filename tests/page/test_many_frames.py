"""A page may have more frames than a snapshot has room for."""

import pytest

from support.waiting import until

FRAME = "<p id=state>Idle</p>" + "".join(f"<p>Sentence {n} of a frame</p>" for n in range(12))


@pytest.mark.parametrize(("count", "budget"), [(10, 2000), (40, 1200)])
def test_frames_with_no_room_neither_empty_a_snapshot_nor_pass_for_changes(
    pages, site, count, budget
):
    url = site.page(
        f"""<button onclick="out.textContent += out.textContent ? ' twice' : 'Counted'">Count</button>
        <button onclick="frames[9].state.textContent = 'Working'">Wake</button><p id=out></p>
        {f"<iframe height=20 width=200 srcdoc='{FRAME}'></iframe>" * count}"""
    )
    pages.visit("<p>Start")
    pages.act("--quiet", "goto", url)
    until(lambda: pages.eval("document.readyState") == "complete")
    page = pages.snapshot("--max-bytes", budget)
    assert len(page.out.encode()) <= budget
    assert "  Sentence 0 of a frame" in page.lines
    assert pages.act("click", page.number("Count")).lines[1:] == ["+ Counted"]
    if count == 10:
        assert "the frame's content" in page.lines[-2]
        assert pages.act("click", page.number("Wake")).lines[1:] == ["- Idle", "+ Working"]
    else:
        assert pages.act("click", "button=Count").lines[1:] == ["- Counted", "+ Counted twice"]
