"""Say how to run a notebook: on its page, in its download, and in the archive."""

import tomllib
from pathlib import Path

from docutils import nodes
from markdown_it import MarkdownIt
from packaging.requirements import Requirement
from sphinx.application import Sphinx

from bookext.address import ARCHIVE, SITE, WHEEL, library_url

PROJECT = Path(__file__).parents[1]
TITLE = "To run this notebook"
NUMBERS = (
    "The numbers in the prose are from the book's own run: "
    "if you change the code, only the outputs will follow."
)
# Sphinx's wrappers bring margins and a copy button. The style fits a long address to a phone.
CODE_BLOCK = (
    '<div class="highlight-text"><div class="highlight">'
    '<pre style="white-space: pre-wrap; overflow-wrap: anywhere">'
)


def in_terminal(target: str) -> str:
    return f"""in a virtual environment with Python 3.11 or later, run

```sh
pip install {target}
jupyter lab
```"""


def in_notebook(url: str) -> str:
    """A viewer that runs cells needs what the notebooks import, but not JupyterLab."""
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
    names = [Requirement(line).name for line in project["optional-dependencies"]["notebooks"]]
    names.remove("jupyterlab")
    viewers = "Colab or VS Code" if SITE else "VS Code"
    return f"""In {viewers}, run this in a new cell instead:

```text
%pip install {url} {" ".join(names)}
```"""


def steps_alone(outdir: Path) -> str:
    url = library_url(outdir)
    return in_terminal(f'"cumrob[notebooks] @ {url}"') + "\n\n" + in_notebook(url)


def for_download(outdir: Path) -> str:
    return f"**{TITLE},** go to its folder and, {steps_alone(outdir)}\n\n{NUMBERS}"


def for_archive() -> str:
    steps = in_terminal("-r requirements.txt")
    return (
        f"**{TITLE},** choose *Run All Cells*. "
        f"Unless you came by `make lab`, first go to its folder and, {steps}\n\n{NUMBERS}"
    )


def for_page(page: str, outdir: Path) -> str:
    def link(text: str, path: str) -> str:
        return f'<a href="{"../" * page.count("/")}{path}" download>{text}</a>'

    return (
        f"{link('Download it', f'_sources/{page}.ipynb')}, go to its folder and, "
        f"{steps_alone(outdir)}\n\n"
        f"You can also download {link('all the notebooks', ARCHIVE)} with their requirements, "
        f"or {link('the library alone', WHEEL)} as a wheel."
    )


def add_to_page(app: Sphinx, tree: nodes.document, page: str) -> None:
    if app.builder.name != "html" or not app.env.doc2path(page).endswith(".ipynb"):
        return
    html = MarkdownIt().render(for_page(page, app.outdir))
    html = html.replace("<pre>", CODE_BLOCK).replace("</pre>", "</pre></div></div>")
    content = nodes.title("", TITLE), nodes.raw("", html, format="html")
    note = nodes.admonition("", *content, classes=["dropdown", "run-note", "no-search"])
    chapter = next(iter(tree.findall(nodes.section)))
    chapter.insert(end_of_opening(chapter), note)


def end_of_opening(chapter: nodes.section) -> int:
    """The place of the first section or code cell."""
    return next(
        place
        for place, node in enumerate(chapter.children)
        if isinstance(node, nodes.section | nodes.container)
    )


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", add_to_page)
