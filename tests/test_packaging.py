"""The project's lists of requirements, and its stored notebooks."""

import ast
import graphlib
import tomllib
from pathlib import Path

import nbformat
import pytest
import yaml

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "book").glob("*.ipynb"))


def test_the_conda_environment_agrees_with_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    names = "book", "edit", "notebooks", "test"
    extras = (project["optional-dependencies"][name] for name in names)
    python, *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))[
        "dependencies"
    ]
    assert python.startswith("python" + project["requires-python"])
    wanted = {line for extra in extras for line in extra if not line.startswith("cumrob[")}
    assert {*conda, *pip["pip"]} == {"pip", "-e .", *project["dependencies"], *wanted}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_whole(path):
    """nbval passes over a cell that was never run, so that must be caught here."""
    cells = nbformat.read(path, 4).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))


def test_no_modules_import_each_other_in_a_circle():
    imports = {}
    for path in (ROOT / "cumrob").rglob("[!_]*.py"):
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        found = [node for node in nodes if isinstance(node, ast.ImportFrom)]
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        imports[name] = [node.module for node in found]
        imports[name] += [f"{node.module}.{each.name}" for node in found for each in node.names]
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("cumrob.plots") < order.index("cumrob.result")
