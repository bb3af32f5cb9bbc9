"""Finish the pages, with what the sources must not hold, such as the version."""

from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

from bookext.address import REPOSITORY
from cumrob import __version__


def configure(app: Sphinx, config: Config) -> None:
    config.version = config.release = __version__


def finish_page(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    footer = f"<p>Version {__version__}</p>"
    if REPOSITORY:
        address = context["pathto"]("cumrob.pdf", resource=True)
        footer += f'<p><a href="{address}">The whole book as a PDF</a></p>'
    context["theme_extra_footer"] = footer
    if page == "search":
        app.add_js_file("search.js", loading_method="defer")


def fill_source(app: Sphinx, docname: str, source: list[str]) -> None:
    source[0] = source[0].replace("@VERSION@", __version__)


def fill_downloads(app: Sphinx, error: Exception | None) -> None:
    """Sphinx copies each Markdown page for download as it is on disk."""
    for path in Path(app.outdir, "_sources").rglob("*.md"):
        path.write_text(path.read_text("utf-8").replace("@VERSION@", __version__), "utf-8")


def bind_punctuation(app: Sphinx, tree: nodes.document, docname: str) -> None:
    """A browser would break the line between a formula and the comma after it."""
    for formula in list(tree.findall(nodes.math)) if app.builder.name == "html" else []:
        parent, place = formula.parent, formula.parent.index(formula)
        text = parent[place + 1] if place + 1 < len(parent) else None
        if isinstance(text, nodes.Text) and text.startswith(tuple(".,:;?)")):
            bound = nodes.inline("", "", formula, nodes.Text(text[0]), classes=["unbroken"])
            parent[place : place + 2] = [bound, nodes.Text(text[1:])]


def drop_thebe(app: Sphinx) -> None:
    """Jupyter Book always loads Thebe, which the book does not use and whose script fails."""
    for event in "env-before-read-docs", "doctree-resolved":
        for listener in list(app.events.listeners[event]):
            if listener.handler.__module__ == "sphinx_thebe":
                app.disconnect(listener.id)


def setup(app: Sphinx) -> None:
    drop_thebe(app)
    # The search page needs MathJax for its excerpts, though it has no mathematics of its own.
    app.set_html_assets_policy("always")
    app.connect("config-inited", configure)
    app.connect("source-read", fill_source)
    app.connect("doctree-resolved", bind_punctuation)
    app.connect("html-page-context", finish_page)
    app.connect("build-finished", fill_downloads)
