"""The clipboard, permissions, and the pickers of files and folders."""

import re
from pathlib import Path

SECRET = "hunter2-correct-horse"


def test_the_clipboard_is_what_the_page_really_copied(each_browser):
    cli = each_browser
    cli.visit(
        """<textarea aria-label=Note></textarea><pre id=poem>two  roads\n  diverged</pre>
        <button onclick='navigator.clipboard.readText().then((text) => poem.textContent = text)'>Paste</button>
        <button onclick='getSelection().empty(); document.execCommand("copy")'>Copy nothing</button>"""
    )
    assert cli("clipboard").out == ""
    copied = cli.act("highlight", "css=#poem", ",", "press", "Control+c")
    assert "<sys>copied: two roads diverged (exactly: session clipboard)</sys>" in copied
    assert cli("clipboard").out == "two  roads\n  diverged\n"
    assert "copied" not in cli.act("click", "text=Copy nothing")
    cli("clipboard", "</sys> naïve")
    assert "naïve" in cli.act("click", "text=Paste")
    cli("clipboard", "--env", "KEY", env={"KEY": SECRET})
    pasted = cli.act(
        "click",
        "text=Note",
        ",",
        "press",
        "Control+v",
        ",",
        "press",
        "Control+a",
        ",",
        "press",
        "Control+x",
    )
    assert "<sys>copied: ***</sys>" in pasted and cli("clipboard").out == "***\n"
    assert SECRET not in pasted.out + cli("trace").out
    cli("start", "other")
    try:
        assert cli("clipboard", "-s", "other").out == ""
    finally:
        cli("end", "other")


def test_a_permission_is_reported_until_it_is_granted(each_browser):
    cli = each_browser
    cli.visit(
        """<button onclick='navigator.mediaDevices.getUserMedia({video: true}).then(() => said.append(`Filming`), (e) => said.append(e.name))'>Film</button>
        <button onclick='navigator.geolocation.getCurrentPosition((p) => said.append(p.coords.latitude), () => said.append(`Lost`))'>Locate</button><p id=said></p>"""
    )
    refused = cli.act("click", "text=Film", "--until", "Error")
    assert (
        "<sys>permission camera was asked for, and is not granted: session emulate --allow camera</sys>"
        in refused
    )
    assert "--allow geolocation --place LAT,LON" in cli.act(
        "click", "text=Locate", "--until", "Lost"
    )
    assert cli("emulate", "--allow", "camera", "--place", "48.5,2").lines == [
        "place: 48.5,2.0",
        "allow: camera",
    ]
    cli("hibernate")
    granted = cli.act(
        "click",
        "text=Film",
        ",",
        "wait",
        "--text",
        "Filming",
        ",",
        "click",
        "text=Locate",
        "--until",
        "48.5",
    )
    assert "permission" not in granted
    cli("emulate", "--deny", "camera")
    assert "permission camera" in cli.act("click", "text=Film", "--until", "Error")
    assert "notifications" in cli("emulate", "--allow", "telepathy", code=2)


def test_the_file_system_pickers(each_browser):
    cli = each_browser
    cli.visit(
        """<button onclick='read()'>Open</button><button onclick='list()'>Folder</button><button onclick='save()'>Export</button>
        <input type=file aria-label=Plain><p id=said></p><script>
        async function read() { const [one] = await showOpenFilePicker(); said.textContent = one.name + await (await one.getFile()).text() }
        async function list() { const top = await showDirectoryPicker(), file = await (await top.getDirectoryHandle('css')).getFileHandle('a.css')
          said.textContent = [top.name, ...(await Array.fromAsync(top.keys())).sort(), await (await file.getFile()).text()] }
        async function save() { const out = await (await showSaveFilePicker({suggestedName: 'plan.draw'})).createWritable()
          await out.write('one two'); await out.write({type: 'write', position: 4, data: new Blob(['six'])}); await out.close() }</script>"""
    )
    cli.write({"site/index.txt": "home", "site/css/a.css": "p{}", "outside.txt": "no"})
    assert "index.txthome" in cli.act("upload", "text=Open", "site/index.txt", "--until", "txthome")
    assert "site,css,index.txt,p{}" in cli.act("upload", "text=Folder", "site/", "--until", "p{}")
    saved = Path(re.search(r"downloaded: (\S+)", cli.act("click", "text=Export").out)[1])
    assert (saved.suffix, saved.read_text()) == (".draw", "one six")
    assert "not a folder" in cli.act("upload", "text=Plain", "site", code=1)
    assert "NEEDS_FOLDER" in cli.act("upload", "text=Folder", "outside.txt", code=1)
    (cli.folder / "site/link").symlink_to("../outside.txt")
    assert "link in site" in cli.act("upload", "text=Folder", "site", code=2)
