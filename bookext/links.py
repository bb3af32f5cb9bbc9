"""Let a plain Markdown link reach anything on another page: ``[text](page.ipynb#label)``.

Such a link needs no role, so it also reads well in a notebook. A citation is one of them,
``[Stacy (1962)](references.md#stacy1962)``, whose label is the work's key in ``references.bib``.
"""

from docutils import nodes
from sphinx.application import Sphinx
from sphinx_exercise.nodes import exercise_enumerable_node
from sphinx_proof.nodes import NODE_TYPES as THEOREMS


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


def add_permalinks(app: Sphinx, tree: nodes.document, docname: str) -> None:
    """Give each theorem and exercise the # that sections, equations and captions have."""
    for box in tree.findall(nodes.Element) if app.builder.format == "html" else []:
        if type(box) in (*THEOREMS.values(), exercise_enumerable_node):
            link = f'<a class="headerlink" href="#{box["label"]}" title="Link to this">#</a>'
            box[0].append(nodes.raw("", link, format="html"))


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", add_permalinks)
    app.connect("doctree-read", register_labels)
