"""Pages made of real component libraries, bundled from node_modules."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from .site import PAGES, ROOT


def _bundle(name, folder):
    """Gives a folder with the library's bundle. Processes that share `folder` share the bundle."""
    if not (bundled := folder / name).exists():
        draft = Path(tempfile.mkdtemp(dir=folder))
        options = ["--bundle", "--jsx=automatic", '--define:process.env.NODE_ENV="production"']
        source = PAGES / f"libraries/{name}.jsx"
        command = [ROOT / "node_modules/.bin/esbuild", source, *options, f"--outdir={draft}"]
        subprocess.run([*command, "--log-level=error"], check=True)
        # This fails if another process has finished first.
        with contextlib.suppress(OSError):
            draft.rename(bundled)
    return bundled


def library_page(name, site, folder):
    """The URL of the page that pages/libraries/NAME.jsx draws. Bundles are kept in `folder`."""
    bundled = _bundle(name, folder)
    script = site.file((bundled / f"{name}.js").read_bytes(), {"Content-Type": "text/javascript"})
    sheet = bundled / f"{name}.css"
    style = sheet.read_text() if sheet.exists() else ""
    return site.page(f"<style>{style}</style><div id=root></div><script src={script}></script>")
