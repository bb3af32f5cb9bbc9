"""Where the book is published, which the sources must not hold."""

import os
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config

REPOSITORY = os.environ.get("BOOK_REPOSITORY", "")
# The revision pins the library to the one that computed the pages.
REQUIREMENT = f"git+{REPOSITORY}@{os.environ.get('BOOK_REVISION', 'main')}"


def add_launch_buttons(app: Sphinx, config: Config) -> None:
    if REPOSITORY:
        config.html_theme_options.update(
            repository_url=REPOSITORY,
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
        Path(app.outdir, "requirements.txt").write_text(f"cumrob[notebooks] @ {REQUIREMENT}\n")
        Path(app.outdir, "runtime.txt").write_text("python-3.12\n")


def setup(app: Sphinx) -> None:
    app.connect("config-inited", add_launch_buttons)
    app.connect("build-finished", write_binder_files)
