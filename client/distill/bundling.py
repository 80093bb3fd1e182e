"""Gathers the imports and the helpers that a script's code uses."""

import ast
from collections import defaultdict
from importlib import resources

_HELPERS = ("checks", "names", "options", "sliders", "reads", "markdown", "shared_folders")
_MODULES = {"json", "os", "pathlib", "re", "runpy", "shlex", "shutil", "sys"}
_NAMES = {"playwright.sync_api": {"expect", "sync_playwright"}, "urllib.parse": {"quote"}}


def bundle(code: str) -> tuple[str, str]:
    """Returns the import statements and the source of the helpers that this code needs."""
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    modules, sources = used & _MODULES, []
    names = defaultdict(
        set, {module: used & known for module, known in _NAMES.items() if used & known}
    )
    for helper in _HELPERS:
        source = (resources.files(__package__) / "helpers" / f"{helper}.py").read_text("utf-8")
        body, header_end = ast.parse(source).body, 0
        if not used & {
            node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)
        }:
            continue
        for node in body:
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names[node.module or ""] |= {alias.name for alias in node.names}
            else:
                continue
            header_end = node.end_lineno or node.lineno
        sources.append("\n".join(source.split("\n")[header_end:]).strip())
    imports = [f"import {module}" for module in sorted(modules)]
    for module in sorted(names, key=lambda name: (name.startswith("playwright"), name)):
        imports.append(f"from {module} import {', '.join(sorted(names[module]))}")
    return "\n".join(imports), "\n\n\n".join(sources)
