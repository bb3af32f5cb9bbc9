"""Let a plain Markdown link reach anything on another page: ``[text](page.ipynb#label)``.

Such a link needs no role, so it also reads well in a notebook. A citation is one of them,
``[Stacy (1962)](references.md#stacy1962)``, whose label is the work's key in ``references.bib``.
"""

from docutils import nodes
from sphinx.application import Sphinx


def register_labels(app: Sphinx, tree: nodes.document) -> None:
    """Tell MyST of every label on the page, so that it accepts these and warns of any other."""
    page = app.env.docname
    labels = [label for node in tree.findall(nodes.Element) for label in node["ids"]]
    for place, bibliography in app.env.domaindata["cite"]["bibliographies"].items():
        if place.docname == page:
            for key, entry in bibliography.citation_nodes.items():
                entry["ids"] = [key]
                labels.append(key)
    known = app.env.metadata[page].setdefault("myst_slugs", {})
    known.update({label: (None, label, label) for label in labels})


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", register_labels)
