"""The book's own Sphinx extension. It is not part of the installed library."""

from sphinx.application import Sphinx

from bookext import address, appendices, downloads, links, pdf, site


def setup(app: Sphinx) -> None:
    site.setup(app)
    links.setup(app)
    appendices.setup(app)
    address.setup(app)
    downloads.setup(app)
    pdf.setup(app)
