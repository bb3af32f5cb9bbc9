"""The routes by which readers get the project."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import nbformat
import pytest
import yaml

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "book").glob("*.ipynb"))


def test_the_conda_environment_agrees_with_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = (project["optional-dependencies"][name] for name in ("book", "notebooks", "test"))
    python, *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))[
        "dependencies"
    ]
    assert python.startswith("python" + project["requires-python"])
    assert {*conda, *pip["pip"]} == {"pip", "-e ."}.union(project["dependencies"], *extras)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_whole(path):
    """nbval passes over a cell that was never run, so that must be caught here."""
    cells = nbformat.read(path, 4).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))


@pytest.mark.install
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_lone_notebooks_run_on_the_installed_package(route, tmp_path):
    def run(*command, cwd=tmp_path):
        subprocess.run(command, cwd=cwd, check=True)

    source = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
        (source,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "fresh")
    python = tmp_path / "fresh/bin/python"
    run(python, "-m", "pip", "install", "--quiet", source, "ipykernel", "nbclient", "mpmath")
    assert list(tmp_path.glob("fresh/lib/*/site-packages/cumrob/py.typed"))
    for notebook in NOTEBOOKS if route == "wheel" else NOTEBOOKS[-1:]:
        folder = tmp_path / notebook.stem
        folder.mkdir()
        run(python, "-m", "jupyter", "execute", shutil.copy(notebook, folder), cwd=folder)
