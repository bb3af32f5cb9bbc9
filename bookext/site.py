"""Finish the pages, with what the sources must not hold, such as the version."""

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

from bookext.address import REPOSITORY
from cumrob import __version__


def configure(app: Sphinx, config: Config) -> None:
    config.version = config.release = __version__
    options = config.html_theme_options
    options["extra_footer"] = f"<p>Version {__version__}</p>"
    if REPOSITORY:
        options["extra_footer"] += '<p><a href="../cumrob.pdf">The whole book as a PDF</a></p>'


def fill_source(app: Sphinx, docname: str, source: list[str]) -> None:
    source[0] = source[0].replace("@VERSION@", __version__)


def bind_punctuation(app: Sphinx, tree: nodes.document, docname: str) -> None:
    """A browser would break the line between a formula and the comma after it."""
    for formula in list(tree.findall(nodes.math)) if app.builder.name == "html" else []:
        parent, place = formula.parent, formula.parent.index(formula)
        text = parent[place + 1] if place + 1 < len(parent) else None
        if isinstance(text, nodes.Text) and text.startswith(tuple(".,:;?)")):
            bound = nodes.inline("", "", formula, nodes.Text(text[0]), classes=["unbroken"])
            parent[place : place + 2] = [bound, nodes.Text(text[1:])]


def setup(app: Sphinx) -> None:
    app.connect("config-inited", configure)
    app.connect("source-read", fill_source)
    app.connect("doctree-resolved", bind_punctuation)
