"""Letter the pages of the part called Appendices, as LaTeX does."""

from collections.abc import Sequence
from string import ascii_uppercase

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

APPENDICES = "Appendices"


def parts(env: BuildEnvironment) -> dict[str, list[str]]:
    """The pages of each part of the contents, by its caption."""
    trees = env.tocs[env.config.root_doc].findall(addnodes.toctree)
    return {tree["caption"]: tree["includefiles"] for tree in trees}


def letter_page(env: BuildEnvironment, page: str, letter: str) -> None:
    """Replace the chapter's number in those of its sections, equations, tables and so on."""

    def lettered(number: Sequence[int] | None) -> tuple[str | int, ...] | None:
        return (letter, *number[1:]) if number else None

    tables: list[dict] = [env.toc_secnumbers[page], *env.toc_fignumbers.get(page, {}).values()]
    for numbers in tables:
        numbers.update({label: lettered(number) for label, number in numbers.items()})
    for entry in [env.titles[page], *env.tocs[page].findall(nodes.reference)]:
        entry["secnumber"] = lettered(entry.get("secnumber"))


def letter_appendices(app: Sphinx, env: BuildEnvironment) -> list[str]:
    for page, letter in zip(parts(env).get(APPENDICES, []), ascii_uppercase, strict=False):
        letter_page(env, page, letter)
    return []


def setup(app: Sphinx) -> None:
    # Sphinx assigns its numbers on the same event, at the default priority of 500.
    app.connect("env-get-updated", letter_appendices, priority=600)
