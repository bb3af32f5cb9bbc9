"""Where the book is published, which the sources must not hold.

``BOOK_REPOSITORY`` is the address of its GitHub repository, and ``BOOK_REVISION`` the commit.
``BOOK_URL`` is the address of the site, needed only if that is not the repository's GitHub Pages.
With none of them, the build is for the machine that made it.
"""

import os
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config

from cumrob import __version__

REPOSITORY = os.environ.get("BOOK_REPOSITORY", "")
WHEEL = f"cumrob-{__version__}-py3-none-any.whl"
ARCHIVE = "cumrob-notebooks.zip"


def github_pages(repository: str) -> str:
    owner, name = repository.split("/")[-2:]
    host = f"{owner.lower()}.github.io"
    return f"https://{host}" if name.lower() == host else f"https://{host}/{name}"


SITE = os.environ.get("BOOK_URL", "").rstrip("/") or (REPOSITORY and github_pages(REPOSITORY))


def library_url(outdir: Path) -> str:
    """Where pip finds the library that computed the pages."""
    if REPOSITORY:
        # A notebook outlives the site's wheel, which the next version replaces. A commit stays.
        return f"{REPOSITORY}/archive/{os.environ.get('BOOK_REVISION', 'main')}.zip"
    return f"{SITE or outdir.as_uri()}/{WHEEL}"


def add_launch_buttons(app: Sphinx, config: Config) -> None:
    if REPOSITORY:
        config.html_theme_options.update(
            repository_url=REPOSITORY,
            repository_provider="github",
            repository_branch="gh-pages",
            path_to_docs="_sources",
            use_repository_button=True,
            launch_buttons={
                "notebook_interface": "jupyterlab",
                "binderhub_url": "https://mybinder.org",
                "colab_url": "https://colab.research.google.com",
            },
        )


def write_binder_files(app: Sphinx, error: Exception | None) -> None:
    if REPOSITORY and app.builder.name == "html" and not error:
        requirement = f"cumrob[notebooks] @ {library_url(app.outdir)}\n"
        Path(app.outdir, "requirements.txt").write_text(requirement)
        Path(app.outdir, "runtime.txt").write_text("python-3.12\n")


def setup(app: Sphinx) -> None:
    app.connect("config-inited", add_launch_buttons)
    app.connect("build-finished", write_binder_files)
