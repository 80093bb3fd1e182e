"""The JavaScript that runs in pages.

`api.js` and the modules it imports run in an isolated world. `causes.js` and `result.js` run in
the page's own.
"""

import functools
import re
from importlib import resources

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?function\*?|const|class) (\w+)", re.MULTILINE)
# Comments on lines of their own, and indentation: a third of what each document would be sent.
_PADDING = re.compile(r"^ *(?://.*\n|/\*\*(?:(?!\*/)[\s\S])*\*/\n)|^ +", re.MULTILINE)


@functools.cache
def function(module: str, name: str) -> str:
    """An expression for the function `name` that `module` exports, with all that it imports.

    CDP evaluates classic scripts only, so each module becomes a closure.
    """
    closures: dict[str, str] = {}

    def add(current: str) -> None:
        source = resources.files(__name__).joinpath(f"{current}.js").read_text("utf-8")
        for _, imported in _IMPORT.findall(source):
            if imported not in closures:
                add(imported)
        exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1 \2", _IMPORT.sub(r'const \1 = modules["\2"];', source))
        body = _PADDING.sub("", body)
        closures[current] = f'modules["{current}"] = (() => {{\n{body}\nreturn {{{exports}}};}})();'

    add(module)
    modules = "\n".join(closures.values())
    return (
        f'function () {{ "use strict"; const modules = {{ __proto__: null }};\n{modules}\n'
        f'return modules["{module}"].{name}(...arguments); }}'
    )
