import subprocess
import sys
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook


def test_a_reused_name_fails_its_notebook(tmp_path):
    cells = [
        new_code_cell("shift, kept = 3, 4"),
        new_markdown_cell('It moves by {eval}`f"{shift:.0f}"` in {eval}`kept`.'),
        new_code_cell("shift = 1"),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "reused.ipynb")
    settings = Path(__file__).parents[1] / "pyproject.toml"
    command = [sys.executable, "-m", "pytest", "--nbval", "-c", settings, "--rootdir", "."]
    run = subprocess.run([*command, "reused.ipynb"], cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 3 passed" in run.stdout
    assert """f"{shift:.0f}" is '3' in its place, but '1' at the end.""" in run.stdout
    assert "kept is" not in run.stdout
