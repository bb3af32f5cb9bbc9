"""CITATION.cff, from which GitHub writes its citation."""

from pathlib import Path

import yaml

import cumrob as cr

ROOT = Path(__file__).parents[1]
CITATION = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))


def test_its_version_is_the_package_s():
    assert CITATION["version"] == cr.__version__


def test_its_year_is_the_one_on_the_citation_page():
    year = CITATION["date-released"].year
    assert f"The cumrob developers ({year})" in (ROOT / "book/cite.md").read_text("utf-8")
