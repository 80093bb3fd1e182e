"""The guide's pages."""

from importlib import resources

MAIN = "main"


def names() -> list[str]:
    files = resources.files(__package__).iterdir()
    return sorted(file.name.removesuffix(".md") for file in files if file.name.endswith(".md"))


def text(name: str) -> str:
    return resources.files(__package__).joinpath(f"{name}.md").read_text("utf-8").rstrip()
