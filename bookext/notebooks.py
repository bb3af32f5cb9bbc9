"""Make a reader's notebook, from the prose of a built page and the code cells of its source."""

from collections.abc import Callable, Iterator
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from sphinx.errors import ExtensionError

from bookext.plain import PlainMarkdown

RULE = "***"  # Some viewers take a cell that opens with --- for settings.
SLIDER_HINT = "*This figure has a slider, which appears once you have run the notebook.*"


def for_readers(source: Path, page: Path, note: str, relink: Callable[[str], str]) -> NotebookNode:
    notebook = nbformat.read(source, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    (article,) = BeautifulSoup(page.read_text("utf-8"), "html.parser").select("article.bd-article")
    for furniture in article.select(".headerlink, .toctree-wrapper, script"):
        furniture.decompose()
    if len(article.select("div.cell")) != len(code):
        raise ExtensionError(f"A code cell of {source.name} is not on its page. Fold it instead.")

    cells = Cells(iter(code), note, PlainMarkdown(relink))
    notebook.cells = list(cells.inside(article))
    for place, cell in enumerate(notebook.cells):
        cell.id = f"cell-{place}"
    return notebook


class Cells:
    """Walks a page, and gives its cells in order."""

    def __init__(self, code: Iterator[NotebookNode], note: str, plain: PlainMarkdown) -> None:
        self.code, self.note, self.plain = code, note, plain

    def inside(self, parent: Tag) -> Iterator[NotebookNode]:
        prose: list[str] = []
        for element in parent.select(":scope > *"):
            if element.css.match("section, .cell, .exercise, .solution, .run-note"):
                yield from markdown(*prose)
                prose = []
                yield from self.part(element)
            else:
                prose.append(self.plain(element))
        yield from markdown(*prose)

    def part(self, element: Tag) -> Iterator[NotebookNode]:
        if element.css.match(".run-note"):
            return markdown(RULE, self.note, RULE)
        if element.css.match(".cell"):
            return self.code_cell(element)
        if element.css.match(".exercise, .solution"):
            return self.under_heading(element)
        return self.inside(element)

    def code_cell(self, element: Tag) -> Iterator[NotebookNode]:
        """The cell, between the numbers of its tables and the captions of its figures."""
        cell = next(self.code)
        cell.metadata.pop("mystnb", None)
        for bundle in (output.data for output in cell.outputs if "data" in output):
            if "cumrob-slider" in bundle.get("text/html", ""):
                del bundle["text/html"]  # Viewers disable a slider until they have run its cell.
            elif "text/html" in bundle:
                bundle.pop("text/markdown", None)  # A table's is a directive.
        tables = (number.text.strip() for number in element.select("caption .caption-number"))
        yield from markdown(*(f"The next cell makes **{table}**." for table in tables))
        yield cell
        hints = [SLIDER_HINT for _ in element.select(".cumrob-slider")]
        yield from markdown(*map(self.plain, element.select("figcaption > p")), *hints)

    def under_heading(self, box: Tag) -> Iterator[NotebookNode]:
        """An exercise or a solution may hold code cells, which only a heading can fold."""
        title = box.select(".admonition-title")[0].extract()
        title.name = "h4" if box.css.match(".solution") else "h3"
        heading = new_markdown_cell(self.plain(title))
        yield heading
        yield from self.inside(box)
        # A heading reaches to the next one, so a fold would also hide prose that follows the box.
        if box.css.match(":has(+ :not(.exercise, .solution, section))"):
            yield from markdown(RULE)
        elif box.css.match(".solution"):
            heading.metadata["jp-MarkdownHeadingCollapsed"] = True


def markdown(*blocks: str) -> Iterator[NotebookNode]:
    """One cell of all the blocks, or none if they are empty."""
    if any(blocks):
        yield new_markdown_cell("\n\n".join(filter(None, blocks)))
