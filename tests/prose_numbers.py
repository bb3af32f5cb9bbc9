"""A pytest plugin: no later cell of a notebook may change a number in its prose.

The site computes an ``{eval}`` role in its place, and JupyterLab computes it after Run All. The two
are compared in the kernel that nbval starts, so that no notebook is run twice.
"""

import re

import pytest
from nbval.plugin import IPyNbFile


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path, parent):
    collectors = yield
    return [
        Chapter.from_parent(parent, path=file_path) if isinstance(found, IPyNbFile) else found
        for found in collectors
    ]


class Chapter(IPyNbFile):
    def collect(self):
        self.in_place = []
        code = iter(list(super().collect()))
        for place, cell in enumerate(self.nb.cells):
            prose = cell.source
            if cell.cell_type == "code":
                yield next(code)
                prose = cell.metadata.get("mystnb", {}).get("figure", {}).get("caption", "")
            if roles := re.findall(r"\{eval\}(`+)(.+?)\1", prose, re.DOTALL):
                expressions = [expression for _, expression in roles]
                yield InPlace.from_parent(self, name=f"Prose {place}", expressions=expressions)
        yield AtTheEnd.from_parent(self, name="Prose at the end")

    def value(self, expression):
        reply = self.kernel.kc.execute_interactive(
            "", silent=True, user_expressions={"it": expression}, output_hook=lambda message: None
        )
        result = reply["content"]["user_expressions"]["it"]
        if result["status"] != "ok":
            pytest.fail(f"{expression} raises {result['ename']}: {result['evalue']}", pytrace=False)
        return result["data"]["text/plain"]


class InPlace(pytest.Item):
    def __init__(self, *, expressions, **kwargs):
        super().__init__(**kwargs)
        self.expressions = expressions

    def runtest(self):
        self.parent.in_place += [(text, self.parent.value(text)) for text in self.expressions]


class AtTheEnd(pytest.Item):
    def runtest(self):
        changed = [
            f"{expression} is {first} in its place, but {last} at the end."
            for expression, first in self.parent.in_place
            if (last := self.parent.value(expression)) != first
        ]
        if changed:
            pytest.fail("\n".join([*changed, "Use a new name in the later cell."]), pytrace=False)

    def reportinfo(self):
        return self.path, None, f"{self.path.name}: {self.name}"
