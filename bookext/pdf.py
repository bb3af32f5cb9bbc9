"""Adjust the pages for print."""

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx_exercise.nodes import is_exercise_node
from sphinx_proof.nodes import proof_node

from bookext.appendices import APPENDICES, parts

# Sphinx's own numbers would give the first table of Appendix A as 1.1.
START_APPENDICES = r"""\appendix
\renewcommand{\theequation}{\thechapter.\arabic{equation}}
\renewcommand{\thefigure}{\thechapter.\arabic{figure}}
\renewcommand{\thetable}{\thechapter.\arabic{table}}
"""


def adjust(app: Sphinx, tree: nodes.document, docname: str) -> None:
    if app.builder.format != "latex":
        return
    unnumber_landing_page(next(iter(tree.findall(nodes.section))))
    mark_parts(tree, parts(app.env))
    for node in list(tree.findall(nodes.Element)):
        if "cell_input" in node["classes"] and is_folded(node):
            node.parent.remove(node)
        elif isinstance(node, proof_node):
            # As an admonition it would get an empty title bar.
            end = nodes.raw("", r"\hfill$\square$\par\medskip", format="latex")
            node.replace_self([*node.children[0].children, end])
        elif isinstance(node, nodes.image):
            node["width"] = "80%"
        elif isinstance(node, nodes.list_item) and node["ids"]:
            # LaTeX gets no label for a reference or an exercise, so a link to it would be dead.
            node.insert(0, nodes.target(ids=node["ids"]))
        elif is_exercise_node(node):
            node.next_node(nodes.section).insert(0, nodes.target(ids=node["ids"]))
        elif isinstance(node, nodes.paragraph) and node.astext() == "This exercise is left open.":
            # On a line of its own it could be left alone on a page.
            node.previous_sibling().extend([nodes.Text(" "), *node.children])
            node.parent.remove(node)
        elif isinstance(node, nodes.paragraph) and isinstance(node.parent, nodes.entry):
            # A narrow column reads better when it is not justified.
            node.insert(0, nodes.raw("", r"\raggedright\arraybackslash{}", format="latex"))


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


def mark_parts(tree: nodes.document, pages: dict[str, list[str]]) -> None:
    """Name each part in the table of contents, and start the lettering at the appendices."""
    starts = {node["docname"]: node for node in tree.findall(addnodes.start_of_file)}
    for caption, (first, *_) in pages.items():
        heading = rf"\protect\contentsline{{part}}{{{caption}}}{{}}{{}}"
        command = rf"\clearpage\addtocontents{{toc}}{{{heading}}}"
        if caption == APPENDICES:
            command += START_APPENDICES
        starts[first].insert(0, nodes.raw("", command, format="latex"))


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", adjust)
