"""Pages made of real component libraries, bundled from node_modules."""

import subprocess

from .site import PAGES, ROOT


def library_page(name, site, folder):
    """The URL of the page that pages/libraries/NAME.jsx draws."""
    options = ["--bundle", "--jsx=automatic", '--define:process.env.NODE_ENV="production"']
    source = PAGES / f"libraries/{name}.jsx"
    command = [ROOT / "node_modules/.bin/esbuild", source, *options, f"--outdir={folder}"]
    subprocess.run([*command, "--log-level=error"], check=True)
    script = site.file((folder / f"{name}.js").read_bytes(), {"Content-Type": "text/javascript"})
    sheet = folder / f"{name}.css"
    style = sheet.read_text() if sheet.exists() else ""
    return site.page(f"<style>{style}</style><div id=root></div><script src={script}></script>")
