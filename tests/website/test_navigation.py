"""Getting about: the menus, links into a page, and the search."""

import pytest

pytestmark = pytest.mark.browser


def is_in_sight(element):
    """Whether its first line is on the screen, and not under the header or in a fold."""
    return element.evaluate(
        """node => {
            const box = node.getClientRects()[0];
            return node.contains(document.elementFromPoint(box.x + box.width / 2, box.y + 8));
        }"""
    )


def follow(page, link):
    with page.expect_navigation():
        link.click()
    page.evaluate("settled")


def test_the_menu(first_visit, width):
    with first_visit("book/index.html", width) as page:
        if width < 960:
            page.locator(".primary-toggle:visible").click()
        follow(page, page.locator(".bd-sidebar-primary").get_by_text("The tables"))
        assert "The tables" in page.inner_text("article h1")


def test_the_contents_drawer_closes_after_a_choice(first_visit):
    with first_visit("book/01_idea.html", 390) as page:
        page.locator(".secondary-toggle:visible").click()
        drawer = page.locator(".bd-sidebar-secondary")
        drawer.get_by_text("How to read the result").click()
        drawer.wait_for(state="hidden", timeout=5000)


def test_a_solution_unfolds(first_visit, width):
    with first_visit("book/01_idea.html", width) as page:
        solution = page.locator("#ex-normal-mean-solution")
        folded = solution.bounding_box()["height"]
        solution.locator(".admonition-title").click(position={"x": 15, "y": 10})
        page.wait_for_function(
            "([node, folded]) => node.offsetHeight > 2 * folded",
            arg=[solution.element_handle(), folded],
        )
        assert solution.locator(".cell_output").is_visible()


@pytest.mark.parametrize(
    ("chapter", "label"),
    [
        ("03_power_gamma", "equation-eq-power-derivative"),
        ("08_safe_approximation", "equation-eq-meeting"),
        ("08_safe_approximation", "prop-krasker"),
        ("05_tables", "tab-misprints"),
        ("09_conflict", "tab-power"),
    ],
)
def test_a_link_lands_on_its_target_on_a_first_visit(first_visit, width, chapter, label):
    """Over a real network the fonts come late, and move the page after the browser has scrolled."""
    slow = {"Font-Delay": "1"}
    with first_visit(f"book/{chapter}.html#{label}", width, extra_http_headers=slow) as page:
        page.wait_for_timeout(500)  # for anything that would still move it
        target = page.locator(f"#{label}")
        assert target.bounding_box()["y"] < 150
        assert is_in_sight(target)


def test_the_search_box(first_visit, width):
    with first_visit("book/index.html", width) as page:
        page.locator(".search-button__button:visible").first.click()
        page.keyboard.type("Egorov\n")
        assert "When approximation is safe" in page.locator("#search-results a").first.inner_text()


@pytest.mark.parametrize(
    ("query", "name", "word"),
    [
        ("Egorov", "08_safe_approximation", "Egorov"),
        ("errata", "departures", "errata"),
        ("bibtex", "cite", "BibTeX"),
        ("overruling", "05_tables", "overrule"),  # another form of the word, in a folded solution
        ("digamma", "01_idea", "digamma"),  # among formulas, and also in code
    ],
)
def test_a_search_result_shows_the_word_and_opens_at_it(first_visit, width, query, name, word):
    with first_visit(f"search.html?q={query}", width) as page:
        result = page.locator(f"#search-results li:has(a[href*='{name}.html?'])").first
        result.locator(".math:not(:has(mjx-container))").first.wait_for(state="detached")
        assert word in result.inner_text()
        assert "\\" not in result.inner_text()

        follow(page, result.locator("a"))
        page.wait_for_timeout(500)  # for a fold to open
        assert is_in_sight(page.locator("article p .highlighted", has_text=word).first)
