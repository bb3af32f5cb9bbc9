"""The built site, served under a sub-path as on GitHub Pages. Run with `make test-site`."""

import contextlib
import functools
import http.server
import shutil
import threading
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted(path.stem for path in (ROOT / "book").iterdir() if path.suffix in (".ipynb", ".md"))


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if ".woff" in self.path:
            time.sleep(float(self.headers.get("Font-Delay", 0)))
        super().do_GET()

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def serve():
    """Serves a folder, and gives its address, which ends in the folder's name."""
    with contextlib.ExitStack() as servers:

        def serve(folder):
            handler = functools.partial(Handler, directory=folder.parent)
            server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
            servers.enter_context(server)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            servers.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}/{folder.name}/"

        yield serve


@pytest.fixture(scope="module")
def site():
    return ROOT / "_build/html"


@pytest.fixture(scope="module", params=PAGES)
def name(request):
    return request.param


@pytest.fixture(scope="module", params=[1280, 390], ids=["desktop", "phone"])
def width(request):
    return request.param


@pytest.fixture(scope="module")
def first_visit(site, serve):
    """Opens a page in a browser with nothing cached.

    It fails on closing if a script failed, or if it asked for anything remote or missing.
    """
    from playwright.sync_api import sync_playwright

    address = serve(site)

    @contextlib.contextmanager
    def first_visit(path, width, **options):
        faults = []

        def refuse(route):
            faults.append(route.request.url)
            route.abort()

        viewport = {"width": width, "height": 800}
        with browser.new_page(viewport=viewport, base_url=address, **options) as page:
            page.route(lambda url: not url.startswith(address), refuse)
            page.on("response", lambda reply: reply.status < 400 or faults.append(reply.url))
            page.on("pageerror", lambda error: faults.append(error.message))
            page.goto(path)
            page.evaluate("settled")
            yield page
        assert not faults

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield first_visit
