"""Turn a piece of a built page into plain Markdown, with its mathematics between dollar signs.

By then the build has resolved every role, directive, number and citation, so none is parsed here.
"""

import re
from collections.abc import Callable

from bs4 import Tag
from markdownify import MarkdownConverter
from sphinx.errors import ExtensionError

# What plain Markdown can hold. The build stops at anything else, so that nothing is lost unseen.
HANDLED = """
    h1, h2, h3, h4, h5, h6, p, blockquote, ul, ol, li, hr, br, section,
    a, em, strong, code, pre, span, table, caption, colgroup, col, thead, tbody, tr, th, td,
    div:not([class]), div.admonition, div.math:not(.amsmath), div[class^=highlight],
    div.pst-scrollable-table-container
"""


class PlainMarkdown(MarkdownConverter):
    """``relink`` takes a link of the page, and gives the one to use or "" for plain text."""

    def __init__(self, relink: Callable[[str], str]) -> None:
        super().__init__(heading_style="atx", bullets="-", code_language_callback=language)
        self.relink = relink

    def __call__(self, element: Tag) -> str:
        unknown = element.select_one(f":not({HANDLED})") if element.css.match(HANDLED) else element
        if unknown:
            raise ExtensionError(
                f"A reader's notebook cannot show {str(unknown)[:200]}\n"
                "Use other markup, or add this kind to bookext/plain.py."
            )
        return self.convert_soup(element).strip()

    def escape(self, text: str, parent_tags: set[str]) -> str:
        return re.sub(r"[\\`*_<|$]", r"\\\g<0>", text)

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        target = self.relink(str(el.get("href", "")))
        return f"[{text}]({target})" if target else text

    def convert_span(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if el.css.match(".math"):
            return f"${tex(el)}$"
        if el.css.match("caption .caption-number, figcaption .caption-number"):
            return f"**{text.strip()}.** "
        return text

    def convert_p(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if el.css.match(".admonition-title"):
            text = f"**{' '.join(text.split())}**"
        elif el.css.match(".proof > p:first-child"):
            text = text.replace("Proof.", "*Proof.*", 1)
        return block(text)

    def convert_div(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if el.css.match(".math"):
            number = el.select_one(".eqno")
            tag = rf" \tag{{{number.extract().text.strip('()')}}}" if number else ""
            return block(f"$${tex(el)}{tag}$$")
        return block(quoted(text) if el.css.match(".admonition") else text)


def tex(formula: Tag) -> str:
    """On one line, or a viewer takes the > that begins each line of a theorem for mathematics."""
    source = formula.text.strip()[2:-2]  # without the \( \) or \[ \]
    source = re.sub(r"(?<!\\)%.*", "", source)  # A comment would swallow the lines after it.
    if formula.find_parent("table"):
        source = source.replace(r"\|", r"\Vert ").replace("|", r"\vert ")  # A bar ends a cell.
    return " ".join(source.split())


def language(code: Tag) -> str:
    wrapper = code.css.closest("div[class^=highlight-]")
    return wrapper["class"][0].removeprefix("highlight-") if wrapper else ""


def block(text: str) -> str:
    return f"\n\n{text.strip()}\n\n"


def quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())
