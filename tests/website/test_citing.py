"""What a reader who cites the book relies on: numbers, labels and the links to them."""

import functools
import json
import re
from pathlib import Path
from string import ascii_uppercase

import pytest
import yaml

import cumrob as cr

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]
NUMBERED = "div.math[id], figure[id], table[id], div.proof:not(#proof), div.exercise"
NUMBER = r"(?:\d+|[A-Z])(?:\.\d+)*"


@pytest.fixture(scope="module")
def article(site):
    from bs4 import BeautifulSoup

    @functools.cache
    def article(name):
        page = (site / "book" / name).with_suffix(".html").read_text("utf-8")
        return BeautifulSoup(page, "html.parser").select_one("article")

    return article


def number_of(element):
    number = element.select_one(".eqno, .caption-number, .section-number")
    return number and re.findall(NUMBER, number.text)[-1]


def links_to_pages(article, name):
    """Each link within the book, with the element that it leads to."""
    for link in article(name).select("a.reference.internal"):
        page, _, label = link["href"].partition("#")
        target = article(page or name)
        yield link, target.find(id=label) if label else target


def test_published_numbers_do_not_change(article):
    """Readers cite them. A chapter may gain new ones only after its last."""
    published = json.loads((ROOT / "tests/reference/numbers.json").read_text("utf-8"))
    for name, numbers in published.items():
        found = {item["id"]: number_of(item) for item in article(name).select(NUMBERED)}
        assert {label: found.get(label) for label in numbers} == numbers


def test_appendices_are_lettered(article):
    *_, appendices = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))["parts"]
    for entry, letter in zip(appendices["chapters"], ascii_uppercase, strict=False):
        page = article(Path(entry["file"]).name)
        numbers = filter(None, map(number_of, page.select(f"h1, h2, {NUMBERED}")))
        assert {number.split(".")[0] for number in numbers} == {letter}


def test_everything_numbered_offers_its_link(article, name):
    for item in article(name).select(NUMBERED):
        assert item.select(f"a.headerlink[href='#{item['id']}']"), item["id"]


def test_an_exercise_has_a_solution_or_says_that_it_is_left_open(article, name):
    for exercise in article(name).select("div.exercise"):
        solved = article(name).select(f".solution > .admonition-title a[href$='#{exercise['id']}']")
        assert bool(solved) != ("This exercise is left open" in exercise.text), exercise["id"]


def test_a_link_that_gives_a_number_leads_to_it(article, name):
    kinds = "Chapter|Appendix|Section|Table|Figure|Exercise|Theorem|Proposition|Lemma"
    for link, target in links_to_pages(article, name):
        if claim := re.fullmatch(rf"(?:(?:{kinds})\s)?({NUMBER})", link.text):
            assert number_of(target) == claim[1], link


def test_a_citation_leads_to_its_entry(article, name):
    for link, entry in links_to_pages(article, name):
        if link["href"].startswith("references.html") and not link.find_parent(
            class_="toctree-wrapper"
        ):
            assert entry.name == "li", link
            for word in re.findall(r"[A-Z]\w+|\d{4}", link.text):
                assert word in entry.text, link


def test_the_citation_page_downloads_with_the_version(site):
    assert f"{{Version {cr.__version__}}}" in (site / "_sources/book/cite.md").read_text("utf-8")
