"""The built site's notebooks in a plain JupyterLab. Run with `make test-site`."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[1]
DOWNLOADS = ROOT / "_build/html/_sources/book"
NAMES = sorted(path.name for path in (ROOT / "book").glob("*.ipynb"))
RAW_MARKUP = r":::|\{[a-z:]+\}|\$|`|\*\*|\]\(|\\[a-zA-Z]+|\(eq-|^#+ |\|-{3}"
SOLUTION = re.compile(r"\{solution(-start)?\}")
SETTINGS = {
    # Every cell must be in the page, and not only those on the screen.
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false"},
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The address of a JupyterLab that has the downloads, no extensions and no user's settings."""
    home = tmp_path_factory.mktemp("home")
    for plugin, values in SETTINGS.items():
        path = home / f"lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += [
        f"--LabApp.labextensions_path={home / 'none'}",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    env = os.environ | {f"JUPYTER_{kind}_DIR": str(home) for kind in ("CONFIG", "DATA", "RUNTIME")}
    with subprocess.Popen(command, cwd=shutil.copytree(DOWNLOADS, home / "work"), env=env) as run:
        while not (home / f"jpserver-{run.pid}-open.html").exists():
            assert run.poll() is None
            time.sleep(0.1)
        server = json.loads((home / f"jpserver-{run.pid}.json").read_text())
        yield f"{server['url']}doc/tree/{{}}?reset&token={server['token']}"
        run.terminate()


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        yield page


def command(page, name):
    page.evaluate("async name => { await jupyterapp.commands.execute(name) }", name)


def raw_markup(page):
    """What is left in the prose and the rich outputs, apart from code and typeset mathematics."""
    page.evaluate("() => new Promise(done => requestIdleCallback(done))")
    texts = page.locator(".jp-RenderedHTMLCommon").evaluate_all(
        """all => all.map(node => {
            const copy = node.cloneNode(true);
            copy.querySelectorAll('code, mjx-container').forEach(part => part.remove());
            return copy.textContent;
        })"""
    )
    return [text for text in texts if re.search(RAW_MARKUP, text, re.MULTILINE)]


@pytest.mark.parametrize("name", NAMES)
def test_a_download_reads_and_runs(lab, page, name):
    source = (ROOT / "book" / name).read_text("utf-8")
    cells = nbformat.read(DOWNLOADS / name, 4).cells
    page.goto(lab.format(name))
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
    )
    assert not page.evaluate("jupyterapp.listPlugins().some(name => name.includes('myst'))")
    prose = page.locator(".jp-MarkdownCell .jp-RenderedMarkdown")
    prose.nth(sum(cell.cell_type == "markdown" for cell in cells) - 1).wait_for(state="attached")
    folded = sum("jp-MarkdownHeadingCollapsed" in cell.metadata for cell in cells)
    assert page.locator(".jp-showHiddenCellsButton").count() == folded
    assert prose.locator("h4", has_text="Solution to").count() == len(SOLUTION.findall(source))
    assert prose.locator("strong", has_text="Fig. ").count() == source.count('"caption":')
    assert page.locator(".cumrob-slider").count() == 0
    assert not raw_markup(page)

    command(page, "notebook:clear-all-cell-outputs")
    command(page, "notebook:run-all-cells")
    command(page, "notebook:expand-all-headings")
    after = page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")
    counts = [cell["execution_count"] for cell in after if cell["cell_type"] == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert page.locator("[data-mime-type$='.stderr'], [data-mime-type$='.error']").count() == 0
    assert not raw_markup(page)
    assert page.locator("mjx-merror").count() == 0

    sliders = page.locator(".cumrob-slider").all()
    assert len(sliders) == source.count('class=\\"cumrob-slider')
    for slider in sliders:
        slider.locator("input").press("Home")
        first = slider.locator("img").get_attribute("src")
        slider.locator("input").press("End")
        assert slider.locator("img").get_attribute("src") != first
