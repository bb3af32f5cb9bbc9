"""Finish the pages, with what the sources must not hold: the version and the address."""

import os
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

from cumrob import __version__

REPOSITORY = os.environ.get("BOOK_REPOSITORY", "")
# The revision pins the library to the one that computed the pages.
REQUIREMENT = f"git+{REPOSITORY}@{os.environ.get('BOOK_REVISION', 'main')}"


def filled(text: str) -> str:
    text = text.replace("@VERSION@", __version__)
    return text.replace("path/to/cumrob", REQUIREMENT) if REPOSITORY else text


def configure(app: Sphinx, config: Config) -> None:
    config.version = config.release = __version__
    options = config.html_theme_options
    options["extra_footer"] = f"<p>Version {__version__}</p>"
    if REPOSITORY:
        # Binder and Colab open the published notebooks, whose install line is filled in.
        options.update(
            repository_url=REPOSITORY,
            repository_branch="gh-pages",
            path_to_docs="_sources",
            use_repository_button=True,
            launch_buttons={
                "notebook_interface": "jupyterlab",
                "binderhub_url": "https://mybinder.org",
                "colab_url": "https://colab.research.google.com",
            },
        )
        options["extra_footer"] += '<p><a href="../cumrob.pdf">The whole book as a PDF</a></p>'


def fill_source(app: Sphinx, docname: str, source: list[str]) -> None:
    source[0] = filled(source[0])


def bind_punctuation(app: Sphinx, tree: nodes.document, docname: str) -> None:
    """A browser would break the line between a formula and the comma after it."""
    for formula in list(tree.findall(nodes.math)) if app.builder.name == "html" else []:
        parent, place = formula.parent, formula.parent.index(formula)
        text = parent[place + 1] if place + 1 < len(parent) else None
        if isinstance(text, nodes.Text) and text.startswith(tuple(".,:;?)")):
            bound = nodes.inline("", "", formula, nodes.Text(text[0]), classes=["unbroken"])
            parent[place : place + 2] = [bound, nodes.Text(text[1:])]


def write_binder_files(app: Sphinx, error: Exception | None) -> None:
    if REPOSITORY and app.builder.name == "html" and not error:
        Path(app.outdir, "requirements.txt").write_text(f"cumrob[notebooks] @ {REQUIREMENT}\n")
        Path(app.outdir, "runtime.txt").write_text("python-3.12\n")


def setup(app: Sphinx) -> None:
    app.connect("config-inited", configure)
    app.connect("source-read", fill_source)
    app.connect("doctree-resolved", bind_punctuation)
    app.connect("build-finished", write_binder_files)
