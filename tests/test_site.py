"""The built site in Chromium, at desktop and phone width. Run with `make test-site`."""

import functools
import http.server
import re
import shutil
import threading
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import cumrob as cr

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[1]
SITE = ROOT / "_build/html"
PAGES = sorted(path.stem for path in (ROOT / "book").iterdir() if path.suffix in (".ipynb", ".md"))


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def origin():
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(QuietHandler, directory=SITE)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(params=[1280, 375], ids=["desktop", "phone"])
def page(request, browser, origin):
    """A page that fails its test if it asks for anything remote or missing."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    page = browser.new_page(viewport={"width": request.param, "height": 800}, base_url=origin)
    page.route(lambda url: not url.startswith(origin), refuse)
    page.on("response", lambda response: response.status < 400 or faults.append(response.url))
    yield page
    page.close()
    assert not faults


@functools.cache
def anchors(path):
    return set(re.findall(r'id="([^"]+)"', path.read_text("utf-8")))


@pytest.mark.parametrize("name", PAGES)
def test_a_page(page, origin, name):
    page.goto(f"/book/{name}.html")
    page.evaluate("window.MathJax?.startup?.promise")
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.locator("article .math:not(:has(mjx-container)), mjx-merror").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert f"Version {cr.__version__}" in page.inner_text("footer.bd-footer-content")
    assert all(
        len(alt) > 40
        for alt in page.eval_on_selector_all("article img", "all => all.map(i => i.alt)")
    )
    assert (
        page.locator("article img").count()
        == page.locator("article figure .caption-number").count()
    )

    for link in page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)"):
        if link.startswith(origin):
            url = urlsplit(link)
            target = SITE / unquote(url.path[1:])
            assert target.is_file(), link
            assert not url.fragment or unquote(url.fragment) in anchors(target), link

    page.eval_on_selector_all(
        "article pre, article .math", "all => all.forEach(node => node.remove())"
    )
    assert not re.findall(r":::|\{[a-z:]+\}|\$|np\.float|@VERSION@|`", page.text_content("article"))


def test_the_menu(page):
    page.goto("/book/index.html")
    if page.viewport_size["width"] < 900:
        page.locator(".primary-toggle:visible").click()
    page.locator(".bd-sidebar-primary").get_by_text("The tables").click()
    page.wait_for_url("**/05_tables.html")
    assert "The tables" in page.inner_text("article h1")


def test_the_search(page):
    page.goto("/book/index.html")
    page.locator(".search-button__button:visible").first.click()
    page.keyboard.type("Egorov\n")
    page.locator("#search-results a").first.click()
    page.wait_for_url("**/08_safe_approximation.html*")
    assert "Egorov" in page.inner_text("article")


def test_a_solution_unfolds(page):
    page.goto("/book/01_idea.html")
    solution = page.locator("#ex-normal-mean-solution")
    folded = solution.bounding_box()["height"]
    solution.locator(".admonition-title").click(position={"x": 15, "y": 10})
    page.wait_for_function(
        "([node, folded]) => node.offsetHeight > 2 * folded",
        arg=[solution.element_handle(), folded],
    )
    assert solution.locator(".cell_output").is_visible()


@pytest.mark.parametrize("name", ["02_gamma", "07_discontinuity", "09_conflict"])
def test_a_slider_works_from_the_keyboard(page, name):
    page.goto(f"/book/{name}.html")
    slider = page.locator(".cumrob-slider")
    assert len(slider.inner_html()) < 500_000
    slider.locator("input").press("Home")
    stops, seen = int(slider.locator("input").get_attribute("max")) + 1, set()
    for _ in range(stops):
        seen.add((slider.locator("img").get_attribute("src"), slider.locator("span").inner_text()))
        slider.locator("input").press("ArrowRight")
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [stops, stops]
    assert page.url.endswith(f"{name}.html")
