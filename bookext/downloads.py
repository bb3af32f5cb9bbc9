"""Make the notebooks that readers download read well in any viewer.

Outside Jupyter Book an ``{eval}`` role shows as code, a figure's caption does not show at all, and
another chapter's equation cannot be found. So the published copies get them as plain text.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import nbformat
from myst_nb.ext.eval import EvalRoleAny
from sphinx.application import Sphinx

from bookext.site import filled

# By page and expression, in order. They last for one build, so `make book` reads every page.
_values: defaultdict[tuple[str, str], list[str]] = defaultdict(list)


class RecordedEval(EvalRoleAny):
    def run(self) -> tuple[list[Any], list[Any]]:
        found, messages = super().run()
        page = self.document.settings.env.docname
        _values[page, self.text].append("".join(node.astext() for node in found))
        return found, messages


def publish(app: Sphinx, page: str) -> None:
    def value(role: re.Match[str]) -> str:
        return _values[page, role[1]].pop(0)

    def number(where: str, kind: str, label: str) -> str:
        return ".".join(map(str, app.env.toc_fignumbers[where][kind][label]))

    def equation(role: re.Match[str]) -> str:
        where = app.env.domaindata["math"]["objects"][role[1]][0]
        return (
            role[0] if where == page else f"({number(where, 'displaymath', 'equation-' + role[1])})"
        )

    notebook = nbformat.reads(filled(Path(app.env.doc2path(page)).read_text("utf-8")), 4)
    cells = []
    for cell in notebook.cells:
        cells.append(cell)
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"\{eval\}`([^`]+)`", value, cell.source)
            cell.source = re.sub(r"\{eq\}`([^`]+)`", equation, cell.source)
        elif figure := cell.metadata.get("mystnb", {}).get("figure"):
            caption = f"**Fig. {number(page, 'figure', figure['name'])}.** {figure['caption']}"
            cells.append(nbformat.v4.new_markdown_cell(caption, id=figure["name"]))
    notebook.cells = cells
    nbformat.write(notebook, Path(app.outdir, "_sources", f"{page}.ipynb"))


def publish_all(app: Sphinx, error: Exception | None) -> None:
    if app.builder.name == "html" and not error:
        for page in {page for page, _ in _values}:
            publish(app, page)


def setup(app: Sphinx) -> None:
    app.add_role("eval", RecordedEval(), override=True)
    app.connect("build-finished", publish_all)
