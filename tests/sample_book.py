"""A book of two short chapters with every kind of markup, built with the real book's settings."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

ROOT = Path(__file__).parents[1]

TOC = """
format: jb-book
root: book/index
parts:
  - caption: Chapters
    numbered: 2
    chapters: [file: book/first, file: book/second, file: book/references]
"""

FIRST = r"""
(sec-sums)=
## Sums

The total is {eval}`f"{total:.1f}"`, by {eq}`eq-sum` and {prf:ref}`thm-sum`.

:::{prf:theorem} Adding
:label: thm-sum

If $a_1 < b_1$ and $a_2 < b_2$, then

$$
a_1 + a_2  % the smaller
< b_1 + b_2.
$$ (eq-sum)
:::

:::{prf:proof}
Add them.
:::

:::{table} Some *norms*.
:name: tab-norms

| Name | Value |
|---|---|
| a\|b | $\|x\|$ |
:::

```python
total = 2 * half_total
```
"""

EXERCISE = """
:::{{exercise}}
:label: ex-{name}

Find the {name}.
:::

:::{{solution-start}} ex-{name}
:label: ex-{name}-solution
:class: dropdown
:::
"""

SECOND = """
# Second

By {eq}`eq-sum` in [](#sec-sums), {numref}`tab-norms` is in [Krasker](references.md#krasker1984).
See [the list](references.md) and [SciPy](https://scipy.org).
"""

REFERENCES = """
# References

```{bibliography}
:all:
:list: bullet
```
"""

SLIDER = """
def draw(slope):
    figure, ax = plt.subplots(figsize=(1, 1))
    ax.plot([0, slope])
    return figure

Slider(draw, [1, 2], label="Slope", alt="A line.")
"""

IMPORTS = """
import matplotlib.pyplot as plt
import mpmath
import pandas
from cumrob.display import Slider, Table

total = 3
"""


def shown(source, bundle, **metadata):
    output = new_output("display_data", bundle)
    return new_code_cell(source, outputs=[output], metadata=metadata)


PAGES = {
    "index": [new_markdown_cell("# Welcome\n\n## Start")],
    "first": [
        new_markdown_cell("# First\n\nAn opening."),
        new_code_cell(IMPORTS),
        new_markdown_cell(FIRST),
        shown(
            'Table(["n"], [[total]], "Totals.", "tab-totals")',
            {"text/html": "<table></table>", "text/markdown": ":::{table} Totals."},
        ),
        shown(
            SLIDER,
            {"text/html": '<div class="cumrob-slider"></div>', "image/png": ""},
            mystnb={"figure": {"caption": "It rises.", "name": "fig-line"}},
            jupyter={"source_hidden": True},
        ),
        new_markdown_cell(EXERCISE.format(name="double")),
        new_code_cell("total = 6"),
        new_markdown_cell('It is {eval}`f"{total:.1f}"`.\n\n:::{solution-end}\n:::'),
        new_markdown_cell(EXERCISE.format(name="half")),
        new_markdown_cell("Halve it.\n\n:::{solution-end}\n:::\n\nA last word."),
    ],
    "second": [new_markdown_cell(SECOND), new_code_cell("1 + 1")],
}


def build(folder, **address):
    """Build it in ``folder`` with the ``BOOK_`` variables given, and return its site."""
    (folder / "book").mkdir()
    shutil.copy(ROOT / "_config.yml", folder)
    shutil.copy(ROOT / "book/references.bib", folder / "book")
    shutil.copytree(ROOT / "book/_static", folder / "book/_static")
    (folder / "_toc.yml").write_text(TOC)
    (folder / "book/references.md").write_text(REFERENCES)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    for name, cells in PAGES.items():
        notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, folder / f"book/{name}.ipynb")
    env = {name: value for name, value in os.environ.items() if not name.startswith("BOOK_")}
    command = [Path(sys.executable).with_name("jupyter-book"), "build", "-W", "-n", folder]
    subprocess.run(command, env=env | address | {"PYTHONPATH": str(ROOT)}, check=True)
    return folder / "_build/html"
