"""The library's page: its examples, as the Copy button gives them, and its signatures."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.browser

CLIPBOARD = ["clipboard-read", "clipboard-write"]


def copied(block):
    block.hover()
    block.locator(".copybtn").click()
    return block.page.evaluate("navigator.clipboard.readText()")


def test_each_example_runs_alone_as_copied(first_visit, tmp_path, monkeypatch):
    with first_visit("book/api.html", 1280, permissions=CLIPBOARD) as page:
        examples = [copied(block) for block in page.locator("div.highlight:has(.gp)").all()]
    assert len(set(examples)) == len(examples) > 0

    monkeypatch.setenv("MPLBACKEND", "agg")
    failures = []
    for example in examples:
        command = [sys.executable, "-W", "error", "-c", example]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        if run.returncode:
            failures.append(f"{example}\n{run.stderr}")
    assert not failures, "\n".join(failures)


def test_copy_leaves_out_prompts_and_outputs(first_visit):
    with first_visit("book/api.html", 1280, permissions=CLIPBOARD) as page:
        for block in page.locator("div.highlight:has(.gp)").all():
            shown = block.locator("pre").inner_text().splitlines()
            typed = [line[4:] for line in shown if line.startswith((">>> ", "... "))]
            assert list(filter(None, copied(block).splitlines())) == typed


def luminance(colour):
    """As the Web Content Accessibility Guidelines define it, from CSS's `rgb(r, g, b)`."""
    channels = [int(part) / 255 for part in colour.removeprefix("rgb(")[:-1].split(",")]
    red, green, blue = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_default_values_can_be_read(first_visit, scheme):
    """The hard case is the signature that a link leads to, which the theme highlights."""
    with first_visit("book/api.html#cumrob.prohorov_distance", 1280, color_scheme=scheme) as page:
        assert page.get_attribute("html", "data-theme") == scheme
        ink = page.eval_on_selector(":target .default_value", "n => getComputedStyle(n).color")
        paper = page.eval_on_selector(":target", "n => getComputedStyle(n).backgroundColor")
    darker, lighter = sorted(map(luminance, [ink, paper]))
    assert (lighter + 0.05) / (darker + 0.05) >= 4.5
