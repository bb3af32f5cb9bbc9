"""What the built site offers to readers. Run with `make test-site`."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[1]
SITE = ROOT / "_build/html"


@pytest.mark.parametrize("name", [path.name for path in sorted((ROOT / "book").glob("*.ipynb"))])
def test_a_download_has_values_and_captions(name):
    text = (SITE / "_sources/book" / name).read_text("utf-8")
    assert "{eval}" not in text
    assert text.count("**Fig. ") == text.count('"caption":') > 0
