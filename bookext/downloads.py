"""Make the notebooks that readers download read well in any viewer.

Outside Jupyter Book an ``{eval}`` role shows as code, a figure's caption does not show at all, and
another chapter's equation cannot be found. So the published copies get them as plain text.
"""

import re
from pathlib import Path
from typing import Any

import nbformat
from myst_nb.ext.eval import EvalRoleAny
from sphinx.application import Sphinx


class RecordedEval(EvalRoleAny):
    """Keeps each value, in order, with its page's metadata, which Sphinx caches between builds."""

    def run(self) -> tuple[list[Any], list[Any]]:
        found, messages = super().run()
        env = self.document.settings.env
        values = env.metadata[env.docname].setdefault("eval_values", {})
        values.setdefault(self.text, []).append("".join(node.astext() for node in found))
        return found, messages


def publish(app: Sphinx, page: str) -> None:
    recorded = app.env.metadata[page].get("eval_values", {})
    values = {expression: iter(texts) for expression, texts in recorded.items()}

    def value(role: re.Match[str]) -> str:
        return next(values[role[1]])

    def number(where: str, kind: str, label: str) -> str:
        return ".".join(map(str, app.env.toc_fignumbers[where][kind][label]))

    def equation(role: re.Match[str]) -> str:
        where = app.env.domaindata["math"]["objects"][role[1]][0]
        return (
            role[0] if where == page else f"({number(where, 'displaymath', 'equation-' + role[1])})"
        )

    notebook = nbformat.read(app.env.doc2path(page), 4)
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
        for page in app.env.found_docs:
            if Path(app.env.doc2path(page)).suffix == ".ipynb":
                publish(app, page)


def setup(app: Sphinx) -> None:
    app.add_role("eval", RecordedEval(), override=True)
    app.connect("build-finished", publish_all)
