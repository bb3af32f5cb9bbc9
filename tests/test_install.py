"""Downloads in an empty folder and a fresh environment. Run with `make test-install`."""

import functools
import http.server
import os
import re
import shutil
import subprocess
import threading
import venv

import nbformat
import pytest
import sample_book
from sample_book import ROOT

pytestmark = pytest.mark.install

SITE = ROOT / "_build/html"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "empty folder").mkdir()
    return tmp_path / "empty folder"


@pytest.fixture
def shell(tmp_path):
    """Runs a line in a fresh environment, with no other Python on the path."""
    venv.create(tmp_path / "fresh", with_pip=True)
    # IPython runs %pip in $SHELL, and without one it would look for sh on this path.
    env = os.environ | {"PATH": str(tmp_path / "fresh/bin"), "PYTHONPATH": "", "SHELL": "/bin/sh"}
    return lambda line, cwd: subprocess.run(line, shell=True, cwd=cwd, env=env, check=True)


def printed(notebook, language):
    """The lines of code in the note that says how to run it."""
    (note,) = (cell for cell in nbformat.read(notebook, 4).cells if "To run this" in cell.source)
    return re.search(rf"```{language}\n(.+?)```", note.source, re.S)[1]


def follow_in_a_terminal(notebook, shell):
    install, start = printed(notebook, "sh").splitlines()
    shell(install, notebook.parent)
    shell(f"{start} --version", notebook.parent)
    shell(f"jupyter execute {notebook.name}", notebook.parent)


def test_a_download_runs_by_its_own_words(folder, shell, tmp_path):
    shutil.copy(SITE / "_sources/book/index.ipynb", folder)
    follow_in_a_terminal(folder / "index.ipynb", shell)
    assert list(tmp_path.glob("fresh/lib/*/site-packages/cumrob/py.typed"))


def test_every_notebook_of_the_archive_runs(folder, shell):
    shutil.unpack_archive(SITE / "cumrob-notebooks.zip", folder)
    first, *others = notebooks = sorted(folder.glob("*/*.ipynb"))
    assert len(notebooks) == len(list(ROOT.glob("book/*.ipynb")))
    follow_in_a_terminal(first, shell)
    shell(f"jupyter execute {' '.join(path.name for path in others)}", first.parent)


@pytest.fixture
def published(tmp_path):
    """A book whose repository is a server that offers the last commit, as GitHub would."""
    (archive := tmp_path / "owner/cumrob/archive").mkdir(parents=True)
    git = ["git", "archive", "--prefix=cumrob-abc123/", "-o", archive / "abc123.zip", "HEAD"]
    subprocess.run(git, cwd=ROOT, check=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        repository = f"http://127.0.0.1:{server.server_port}/owner/cumrob"
        yield sample_book.build(tmp_path, BOOK_REPOSITORY=repository, BOOK_REVISION="abc123")
        server.shutdown()


def test_a_published_download_installs_from_a_cell(published, folder, shell):
    download = published / "_sources/book/first.ipynb"
    notebook = nbformat.read(download, 4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(printed(download, "text")))
    nbformat.write(notebook, folder / download.name)
    shell("pip install ipykernel nbclient", folder)  # what Colab or VS Code brings
    shell(f"jupyter execute {download.name}", folder)
