"""The site as the workflow builds it, with its links to GitHub, Binder and Colab."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote, urldefrag, urljoin
from urllib.request import urlopen

import nbformat
import pytest

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]
REPOSITORY = "https://github.com/someone/cumrob"
PUBLIC = "https://someone.github.io/cumrob/"
REVISION = "0123abc"
NOTEBOOKS = sorted(path.stem for path in (ROOT / "book").glob("*.ipynb"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """It starts from the pages that `make book` has read, so that no notebook runs again."""
    folder = tmp_path_factory.mktemp("published")
    shutil.copytree(ROOT / "_build/.doctrees", folder / "_build/.doctrees")
    build = [Path(sys.executable).with_name("jupyter-book"), "build", ROOT, "-W", "-n"]
    settings = {"BOOK_REPOSITORY": REPOSITORY, "BOOK_REVISION": REVISION, "BOOK_URL": ""}
    subprocess.run([*build, "--path-output", folder], env=os.environ | settings, check=True)
    site = (folder / "_build/html").rename(folder / "cumrob")
    (site / "cumrob.pdf").touch()  # The workflow puts the PDF here.
    return site


@pytest.fixture(scope="module")
def address(site, serve):
    return serve(site)


@functools.cache
def fetch(url):
    """The text at an address, or None if nothing is there."""
    try:
        with urlopen(url) as reply:
            return reply.read().decode(errors="replace")
    except HTTPError as error:
        error.close()
        return None


def parsed(url):
    from bs4 import BeautifulSoup

    return BeautifulSoup(fetch(url), "html.parser")


def is_alive(link, address):
    url, label = urldefrag(link)
    text = fetch(url) if url.startswith(address) else None
    return text is not None and (not label or f'id="{unquote(label)}"' in text)


def test_every_internal_link_and_anchor_is_alive(site, address):
    pages = [path for path in site.rglob("*.html") if "_static" not in path.parts]
    assert {"search.html", "genindex.html", "01_idea.html"} < {path.name for path in pages}
    dead = set()
    for path in pages:
        page = address + path.relative_to(site).as_posix()
        for tag in parsed(page).select("[href], [src]"):
            link = urljoin(page, tag.get("href") or tag.get("src", "")).replace(PUBLIC, address)
            if link.startswith(urljoin(address, "/")) and not is_alive(link, address):
                dead.add((path.name, link))
    assert not dead


@pytest.mark.parametrize("path", ["search.html", "genindex.html", "book/01_idea.html"])
def test_the_footer_links_to_the_pdf(address, path):
    link = parsed(address + path).find("a", string="The whole book as a PDF")
    assert urljoin(address + path, link["href"]) == address + "cumrob.pdf"


def test_the_address_opens_the_landing_page(first_visit):
    with first_visit("book/cite.html", 1280) as page:
        page.goto("./")
        page.wait_for_url("**/cumrob/book/index.html")


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_the_launch_buttons_open_a_published_notebook(site, address, notebook):
    """The branch gh-pages holds the same files as the site."""
    path = f"_sources/book/{notebook}.ipynb"
    buttons = parsed(f"{address}book/{notebook}.html").select(".dropdown-launch-buttons a")
    assert [button["href"] for button in buttons] == [
        f"https://mybinder.org/v2/gh/someone/cumrob/gh-pages?urlpath=lab/tree/{path}",
        f"https://colab.research.google.com/github/someone/cumrob/blob/gh-pages/{path}",
    ]
    prose = "\n".join(cell.source for cell in nbformat.read(site / path, 4).cells)
    assert f"%pip install {REPOSITORY}/archive/{REVISION}.zip" in prose
    for link in re.findall(rf"\]\({re.escape(PUBLIC)}([^)]*)\)", prose):
        assert is_alive(address + link, address), link


def test_the_install_line_installs_the_library(site, address, serve, tmp_path):
    """A local server stands in for GitHub, with an archive of the last commit."""
    note = parsed(address + "book/01_idea.html").select_one(".run-note pre")
    pip, install, requirement = shlex.split(note.text.splitlines()[0])
    assert (site / "requirements.txt").read_text().strip() == requirement  # for Binder

    archive = tmp_path / f"cumrob/archive/{REVISION}.zip"
    archive.parent.mkdir(parents=True)
    pack = ["git", "archive", f"--prefix=cumrob-{REVISION}/", "--output", archive, "HEAD"]
    subprocess.run(pack, cwd=ROOT, check=True)
    assert f" @ {REPOSITORY}/" in requirement
    requirement = requirement.replace(f"{REPOSITORY}/", serve(tmp_path / "cumrob"))
    alone = ["--no-deps", "--no-index", "--no-build-isolation", "--target", tmp_path / "installed"]
    subprocess.run([sys.executable, "-m", pip, install, requirement, *alone], check=True)
    assert (tmp_path / "installed/cumrob/book.mplstyle").is_file()
