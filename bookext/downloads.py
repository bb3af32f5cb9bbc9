"""Write what the site offers: each notebook, the library's wheel, and an archive of them all."""

import shutil
from functools import partial
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import nbformat
from hatchling.builders.wheel import WheelBuilder
from sphinx.application import Sphinx

from bookext import run_notes
from bookext.address import ARCHIVE, SITE, WHEEL
from bookext.notebooks import for_readers


def relink(href: str, page: str, beside: list[str]) -> str:
    """Where a link on a page leads from its notebook, which has the pages ``beside`` it."""
    if urlsplit(href).scheme:
        return href
    target = urlsplit(urljoin(f"{page}.html", href)).path.removesuffix(".html")
    if target == page:
        return ""  # Viewers do not agree on links within a notebook.
    if target in beside:
        return f"{Path(target).name}.ipynb"
    return SITE and urljoin(f"{SITE}/{page}.html", href)


def write_notebook(app: Sphinx, page: str, path: Path, note: str, beside: list[str]) -> None:
    source, built = Path(app.env.doc2path(page)), Path(app.outdir, f"{page}.html")
    links = partial(relink, page=page, beside=beside)
    nbformat.write(for_readers(source, built, note, links), path)


def write_archive(app: Sphinx, pages: list[str]) -> None:
    """Its folder stays beside the site, for `make lab` to copy from."""
    folder = app.outdir.with_name(ARCHIVE).with_suffix("")
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()
    for page in pages:
        path = folder / f"{Path(page).name}.ipynb"
        write_notebook(app, page, path, run_notes.for_archive(), beside=pages)
    shutil.copy(app.outdir / WHEEL, folder)
    (folder / "requirements.txt").write_text(f"./{WHEEL}[notebooks]\n")
    shutil.make_archive(str(app.outdir / folder.name), "zip", folder.parent, folder.name)


def write_all(app: Sphinx, error: Exception | None) -> None:
    if app.builder.name != "html" or error:
        return
    pages = [page for page in app.env.found_docs if app.env.doc2path(page).endswith(".ipynb")]
    for page in pages:
        path = Path(app.outdir, "_sources", f"{page}.ipynb")
        write_notebook(app, page, path, run_notes.for_download(app.outdir), beside=[])
    wheel = WheelBuilder(str(run_notes.PROJECT))
    next(wheel.build(directory=str(app.outdir), versions=["standard"]))
    write_archive(app, pages)


def setup(app: Sphinx) -> None:
    run_notes.setup(app)
    app.connect("build-finished", write_all)
