"""What must hold on every page, at desktop and phone width."""

import re

import pytest

import cumrob as cr

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def page(first_visit, name, width):
    with first_visit(f"book/{name}.html", width) as page:
        page.eval_on_selector_all("details > *, .toggle-hidden", "all => all.forEach(unfold)")
        # A table is fitted in the frame after the one that first shows it.
        for _ in range(3):
            page.evaluate("new Promise(requestAnimationFrame)")
        yield page


def those(page, selector, condition):
    """The elements that meet a condition on `node`, each by its nearest label and first words."""
    return page.eval_on_selector_all(
        selector,
        f"""all => all.filter(node => {condition})
        .map(node => node.closest('[id]').id + ': ' + node.textContent.trim().slice(0, 60))""",
    )


def test_no_markup_shows(page):
    assert page.locator("article .math:not(:has(mjx-container)), mjx-merror").count() == 0
    prose = page.eval_on_selector(
        "article",
        """article => {
            const copy = article.cloneNode(true);
            copy.querySelectorAll('pre, .math').forEach(node => node.remove());
            return copy.textContent;
        }""",
    )
    assert not re.findall(r":::|\{[a-z:]+\}|\$|np\.float|@VERSION@|`", prose)


def test_the_footer_gives_the_version(page):
    assert f"Version {cr.__version__}" in page.inner_text("footer.bd-footer-content")


def test_the_page_does_not_scroll_sideways(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_no_formula_is_cut_off(page):
    frame = "node.closest('div.math, p, li, td, th, dd, caption, article')"
    beyond = f"node.getBoundingClientRect().right > {frame}.getBoundingClientRect().right + 1"
    assert not those(page, "article mjx-math", beyond)


def test_no_table_is_cut_off(page):
    assert not those(page, "article table", "node.scrollWidth > node.parentNode.clientWidth + 1")


def test_code_is_whole_on_a_desktop_and_marked_where_it_scrolls(page, width):
    cut = "node.scrollWidth > node.clientWidth + 1"
    if width < 960:
        cut += " && getComputedStyle(node).backgroundImage === 'none'"
    assert not those(page, "article pre", cut)


def test_headings_shrink_with_their_level(page):
    sizes = page.eval_on_selector_all(
        "article :is(h1, h2, h3, h4)",
        """all => Object.fromEntries(
            all.map(h => [h.tagName, parseFloat(getComputedStyle(h).fontSize)]))""",
    )
    assert [sizes[level] for level in sorted(sizes)] == sorted(set(sizes.values()), reverse=True)


def test_figures_have_a_number_and_a_description(page):
    assert not those(page, "article img", "node.alt.length <= 40")
    numbers = page.locator("article figure .caption-number")
    assert page.locator("article img").count() == numbers.count()


def test_figures_enlarge_on_a_phone(page, width):
    buttons = page.get_by_role("button", name="Enlarge the figure").all()
    assert len(buttons) == (page.locator("article img").count() if width < 700 else 0)
    for button in buttons[:1]:
        button.click()
        page.wait_for_function("document.querySelector('dialog.enlarged img').width > 600")
        page.locator("dialog.enlarged").get_by_role("button", name="Close").click()
        page.locator("dialog.enlarged").wait_for(state="detached")


def test_sliders_work_from_the_keyboard(page, name):
    for slider in page.locator(".cumrob-slider").all():
        assert len(slider.inner_html()) < 500_000
        handle, picture, value = map(slider.locator, ["input", "img", "span"])
        handle.press("Home")
        stops, seen = int(handle.get_attribute("max")) + 1, set()
        for _ in range(stops):
            seen.add((picture.get_attribute("src"), value.inner_text()))
            handle.press("ArrowRight")
        assert [len(set(column)) for column in zip(*seen, strict=True)] == [stops, stops]
    assert page.url.endswith(f"{name}.html")
