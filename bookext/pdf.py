"""Adjust the pages for print."""

from docutils import nodes
from sphinx.application import Sphinx
from sphinx_proof.nodes import proof_node


def adjust(app: Sphinx, tree: nodes.document, docname: str) -> None:
    if app.builder.format != "latex":
        return
    for node in list(tree.findall(nodes.Element)):
        if {"run-note", "tag_hide-input"} & set(node["classes"]):
            # Leave out what the site folds away, but keep a folded cell's output.
            inputs = [child for child in node.children if "cell_input" in child["classes"]]
            for unwanted in inputs if "cell" in node["classes"] else [node]:
                unwanted.parent.remove(unwanted)
        elif isinstance(node, proof_node):
            node.replace_self(node.children[0].children)  # Else it gets an empty title bar.


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", adjust)
