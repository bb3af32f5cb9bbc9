"""What the build makes for readers, from a small book."""

import subprocess
import zipfile

import nbformat
import pytest
import sample_book
from bs4 import BeautifulSoup
from sphinx.errors import ExtensionError

from bookext.address import WHEEL, github_pages
from bookext.notebooks import for_readers
from bookext.plain import PlainMarkdown

REPOSITORY = "https://github.com/Ada/robust"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return sample_book.build(tmp_path_factory.mktemp("local"))


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    return sample_book.build(folder, BOOK_REPOSITORY=REPOSITORY, BOOK_REVISION="abc123")


def cells(site, name):
    return nbformat.read(site / f"_sources/book/{name}.ipynb", 4).cells


def prose(cells):
    return "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


@pytest.mark.parametrize(
    "passage",
    [
        "# 1. First\n\nAn opening.\n\n***\n\n**To run this notebook,**",
        "The numbers in the prose are from the book's own run",
        "## 1.1. Sums\n\nThe total is 3.0, by (1.1) and Theorem 1.1.",
        "> **Theorem 1.1 (Adding)**\n>\n> If $a_1 < b_1$ and $a_2 < b_2$, then\n>\n",
        r"> $$a_1 + a_2 < b_1 + b_2. \tag{1.1}$$" + "\n\n> *Proof.* Add them.",
        "**Table 1.1.** Some *norms*.\n\n| Name | Value |\n| --- | --- |\n",
        r"| a\|b | $\vert x\vert$ |",
        "```python\ntotal = 2 * half_total\n```",
        "The next cell makes **Table 1.2**.",
        "**Fig. 1.1.** It rises.\n\n*This figure has a slider",
        "### Exercise 1.1\n\nFind the double.\n\n#### Solution to Exercise 1.1\n\nIt is 6.0.",
    ],
)
def test_the_prose_reads_as_on_the_site(local, passage):
    assert passage in prose(cells(local, "first"))


def test_the_code_is_the_source_and_no_output_needs_an_extension(local):
    code = [cell for cell in cells(local, "first") if cell.cell_type == "code"]
    source = [cell for cell in sample_book.PAGES["first"] if cell.cell_type == "code"]
    assert [cell.source for cell in code] == [cell.source for cell in source]
    _, table, slider, _ = code
    assert list(table.outputs[0].data) == ["text/html"]
    assert list(slider.outputs[0].data) == ["image/png"]
    assert slider.metadata == {"jupyter": {"source_hidden": True}}


def test_a_solution_is_folded_unless_that_would_hide_what_follows(local):
    last = cells(local, "first")[-10:]
    assert [(cell.source, "jp-MarkdownHeadingCollapsed" in cell.metadata) for cell in last] == [
        ("Find the double.", False),
        ("#### Solution to Exercise 1.1", True),
        ("total = 6", False),
        ("It is 6.0.", False),
        ("### Exercise 1.2", False),
        ("Find the half.", False),
        ("#### Solution to Exercise 1.2", False),
        ("Halve it.", False),
        ("***", False),
        ("A last word.", False),
    ]


def test_links_are_plain_text_with_nowhere_to_lead(local):
    text = prose(cells(local, "second"))
    assert "By (1.1) in Sums, Table 1.1 is in Krasker." in text
    assert "See the list and [SciPy](https://scipy.org)." in text


def test_links_lead_to_a_published_site(published):
    text = prose(cells(published, "second"))
    assert "[(1.1)](https://ada.github.io/robust/book/first.html#equation-eq-sum)" in text
    assert "[Krasker](https://ada.github.io/robust/book/references.html#krasker1984)" in text
    assert "[the list](https://ada.github.io/robust/book/references.html)" in text


def test_the_archive_holds_notebooks_that_link_to_each_other_and_their_requirements(local):
    folder = zipfile.Path(local / "cumrob-notebooks.zip", "cumrob-notebooks/")
    names = {"index.ipynb", "first.ipynb", "second.ipynb", "requirements.txt", WHEEL}
    assert {path.name for path in folder.iterdir()} == names
    assert (folder / "requirements.txt").read_text() == f"./{WHEEL}[notebooks]\n"
    text = prose(nbformat.reads((folder / "second.ipynb").read_text("utf-8"), 4).cells)
    assert "[Sums](first.ipynb)" in text
    assert "pip install -r requirements.txt" in text


def test_the_page_and_the_download_install_the_library_that_made_them(local, published):
    urls = {local: (local / WHEEL).as_uri(), published: f"{REPOSITORY}/archive/abc123.zip"}
    for site, url in urls.items():
        page = BeautifulSoup((site / "book/first.html").read_text("utf-8"), "html.parser")
        for text in page.select_one(".run-note").text, prose(cells(site, "first")):
            assert f'pip install "cumrob[notebooks] @ {url}"' in text
            assert f"%pip install {url} " in text
        offers = [site / "book" / link["href"] for link in page.select(".run-note a")]
        assert [path.is_file() for path in offers] == [True] * 3
        assert "run-note" not in (site / "book/references.html").read_text("utf-8")
    assert urls[published] in (published / "requirements.txt").read_text()


def test_an_owner_s_own_pages_are_at_the_root():
    assert github_pages("https://github.com/Ada/Ada.github.io") == "https://ada.github.io"


@pytest.mark.parametrize(
    "html", ['<p><img src="a.png"></p>', '<div class="sd-tab-set"></div>', "<dl><dt>a</dt></dl>"]
)
def test_markup_that_would_be_lost_is_refused(html):
    with pytest.raises(ExtensionError, match="cannot show"):
        PlainMarkdown(str)(BeautifulSoup(html, "html.parser").contents[0])


def test_a_code_cell_that_is_not_on_its_page_is_refused(local):
    source = local.parents[1] / "book/first.ipynb"
    with pytest.raises(ExtensionError, match=r"first\.ipynb is not on its page"):
        for_readers(source, local / "book/second.html", "", str)


def test_make_lab_adds_missing_notebooks_and_keeps_edited_ones(local):
    folder = local.parents[1]
    (folder / ".venv/bin").mkdir(parents=True)
    (folder / ".venv/bin/jupyter").symlink_to("/bin/echo")
    (folder / "notebooks").mkdir()
    (folder / "notebooks/first.ipynb").write_text("my edits")
    made = ["--assume-old=book", "--assume-old=.venv/extra-notebooks"]
    command = ["make", "--always-make", "--silent", "-f", sample_book.ROOT / "Makefile", *made]
    assert "lab notebooks" in subprocess.check_output([*command, "lab"], cwd=folder, text=True)
    assert (folder / "notebooks/first.ipynb").read_text() == "my edits"
    assert "[Sums](first.ipynb)" in (folder / "notebooks/second.ipynb").read_text("utf-8")
