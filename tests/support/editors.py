"""Pages that hold real builds of rich editors, each with a script that reads its content."""

import json

from .site import ROOT


def _import_map():
    imports = {}
    for pattern in (
        "codemirror",
        "@codemirror/*",
        "@lezer/*",
        "@marijn/*",
        "prosemirror-*",
        "style-mod",
        "w3c-keyname",
        "crelt",
        "orderedmap",
    ):
        for folder in (ROOT / "node_modules").glob(pattern):
            package = json.loads((folder / "package.json").read_text())
            entry = package.get("module") or package["exports"]["import"]
            imports[package["name"]] = f"/npm/{package['name']}/{entry.removeprefix('./')}"
    return f"<script type=importmap>{json.dumps({'imports': imports})}</script>"


_BOX = f"{_import_map()}<div id=box style='height: 300px; width: 600px; overflow: auto'></div>"
EDITORS = {
    "contenteditable": (
        "<div id=box contenteditable style='white-space: pre-wrap'>old text</div>",
        "box.innerText",
    ),
    "codemirror5": (
        f"{_BOX}<link rel=stylesheet href=/npm/codemirror5/lib/codemirror.css>"
        "<script src=/npm/codemirror5/lib/codemirror.js></script>"
        "<script src=/npm/codemirror5/addon/edit/closebrackets.js></script>"
        "<script>editor = CodeMirror(box, {value: 'old text', lineNumbers: true, autoCloseBrackets: true})</script>",
        "editor.getValue()",
    ),
    "codemirror6": (
        f"{_BOX}<script type=module>import {{EditorView, basicSetup}} from 'codemirror';"
        "window.editor = new EditorView({doc: 'old text', extensions: [basicSetup], parent: box})</script>",
        "editor.state.doc.toString()",
    ),
    "monaco": (
        f"{_BOX}<script src=/npm/monaco-editor/min/vs/loader.js></script><script>"
        "require.config({paths: {vs: '/npm/monaco-editor/min/vs'}}); require(['vs/editor/editor.main'], () => "
        "window.editor = monaco.editor.create(box, {value: 'old text', language: 'java'}))</script>",
        "editor.getValue()",
    ),
    "monaco with no global": (
        f"{_BOX}<script src=/npm/monaco-editor/min/vs/loader.js></script><script>"
        "require.config({paths: {vs: '/npm/monaco-editor/min/vs'}}); require(['vs/editor/editor.main'], () => "
        "{ window.editor = monaco.editor.create(box, {value: 'old text'}); delete window.monaco })</script>",
        "editor.getValue()",
    ),
    "ace": (
        f"{_BOX}<script src=/npm/ace-builds/src-min-noconflict/ace.js></script>"
        "<script>editor = ace.edit(box, {value: 'old text'})</script>",
        "editor.getValue()",
    ),
    "prosemirror": (
        f"{_BOX}<link rel=stylesheet href=/npm/prosemirror-view/style/prosemirror.css><script type=module>"
        "import {EditorState} from 'prosemirror-state'; import {EditorView} from 'prosemirror-view';"
        "import {schema} from 'prosemirror-schema-basic'; import {keymap} from 'prosemirror-keymap';"
        "import {baseKeymap} from 'prosemirror-commands';"
        "const doc = schema.node('doc', null, schema.node('paragraph', null, schema.text('old text')));"
        "window.editor = new EditorView(box, {state: EditorState.create({doc, plugins: [keymap(baseKeymap)]})})</script>",
        "editor.state.doc.textBetween(0, editor.state.doc.content.size, '\\n', '\\n')",
    ),
}
