"""Adjust the pages for print."""

from docutils import nodes
from sphinx.application import Sphinx
from sphinx_proof.nodes import proof_node


def adjust(app: Sphinx, tree: nodes.document, docname: str) -> None:
    if app.builder.format != "latex":
        return
    unnumber_landing_page(next(iter(tree.findall(nodes.section))))
    for node in list(tree.findall(nodes.Element)):
        if "cell_input" in node["classes"] and is_folded(node):
            node.parent.remove(node)
        elif isinstance(node, proof_node):
            # As an admonition it would get an empty title bar.
            end = nodes.raw("", r"\hfill$\square$\par\medskip", format="latex")
            node.replace_self([*node.children[0].children, end])
        elif isinstance(node, nodes.image):
            node["width"] = "80%"


def is_folded(node: nodes.Element) -> bool:
    parent = node.parent
    return parent is not None and ("tag_hide-input" in parent["classes"] or is_folded(parent))


def unnumber_landing_page(page: nodes.section) -> None:
    """LaTeX would make its sections chapters, and every number would differ from the site's."""
    title = page[0].astext()
    page.insert(1, nodes.raw("", rf"\chapter*{{{title}}}\markboth{{}}{{}}", format="latex"))
    for section in [child for child in page.children if isinstance(child, nodes.section)]:
        heading = nodes.raw("", rf"\section*{{{section[0].astext()}}}", format="latex")
        page.replace(section, [heading, *section.children[1:]])


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", adjust)
