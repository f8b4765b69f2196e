"""Use widgets in real front ends: Notebook 6 with ipywidgets 7, JupyterLab with ipywidgets 8."""

import base64
import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from PIL import Image
from playwright.sync_api import expect

from tests.browsing import need_chromium
from tools import browser, labs, notebooks, standalone
from tools.refresh import tidy

pytestmark = pytest.mark.colab

# A frame's height in pixels tells which values it was drawn for.
CELLS = [
    """
import ipywidgets
from matplotlib.figure import Figure
from nsde_lib.display import explore, lab
from nsde_lib.display.pictures import DPI

def draw(k, sign):
    return Figure(figsize=(1, (100 + k / sign) / DPI))

explore(draw, "A blank", k=range(1, 8), sign={"plus": 1, "minus": -1, "zero": 0})
""",
    'shaped = lab("../labs/density")',
    # Python moves the lab, and shows whatever the lab tells it.
    """
shaped.seed = 7
heard = ipywidgets.Label("nothing yet")
report = lambda _: setattr(heard, "value", f"Python has {shaped.seed}, {sum(shaped.paint):.2f}")
shaped.widget.observe(report, "state")
button = ipywidgets.Button(description="Set from Python")
button.on_click(lambda _: setattr(shaped, "seed", 8))
ipywidgets.HBox([button, heard])
""",
]
SLOW = {"timeout": 120_000}


@contextmanager
def server(command, variables, folder):
    """Start Jupyter on loopback, on a port of its own choosing, and give a URL's two ends."""
    runtime, token = folder.parent / "runtime", secrets.token_hex()
    variables = variables | {"JUPYTER_RUNTIME_DIR": str(runtime), "JUPYTER_TOKEN": token}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--log-level=ERROR"]
    process = subprocess.Popen([*command, *options], env=variables, cwd=folder)
    try:
        deadline = time.monotonic() + 180
        while not (pages := list(runtime.glob("*server-*-open.html"))):
            assert process.poll() is None and time.monotonic() < deadline, "Jupyter did not start"
            time.sleep(0.2)
        info = json.loads(next(pages[0].parent.glob("*server-*.json")).read_text())
        yield info["url"], f"?token={token}"
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture
def folder(tmp_path):
    """A folder with the download of a small chapter."""
    need_chromium()
    root = tmp_path / "checkout"
    for name in ["nsde_lib", "book/labs/density"]:
        shutil.copytree(notebooks.ROOT / name, root / name)
    # JupyterLab draws only the cells that are in view, so the code is put away.
    code = [new_code_cell(source, metadata={"tags": ["hide-input"]}) for source in CELLS]
    notebook = new_notebook(cells=[new_markdown_cell("# Small"), *code])
    tidy(notebook)
    notebooks.write(notebook, root / "book/part1/chapter.ipynb")
    copy = standalone.convert(root / "book/part1/chapter.ipynb", root)
    notebooks.write(copy, tmp_path / "content/chapter.ipynb")
    return tmp_path / "content"


def flip(page):
    """A click on the track, an arrow key, a drag and Play each redraw, at every position."""
    book = page.locator(".explore")
    slider, image = book.get_by_role("slider"), book.locator("img")

    def shows(k):
        expect(image).to_have_js_property("naturalHeight", 100 + k, **SLOW)
        expect(book.locator(".explore-value")).to_have_text(str(abs(k)))

    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()

    def place(k):
        return box["x"] + 8 + (box["width"] - 16) * (k - 1) / 6, box["y"] + box["height"] / 2

    for k in range(7, 0, -1):
        page.mouse.click(*place(k))
        shows(k)
    for k in range(2, 8):
        page.keyboard.press("ArrowRight")
        shows(k)
    page.mouse.move(*place(7))
    page.mouse.down()
    for k in [6, 5, 4, 3, 2, 1, 7, 1]:
        page.mouse.move(*place(k), steps=6)
        shows(k)
    page.mouse.up()
    image.evaluate(
        "(image) => (window.seen = [], image.onload = () => seen.push(image.naturalHeight))"
    )
    book.get_by_role("button", name="Play").click()
    page.wait_for_function("seen.includes(107)")
    assert page.evaluate("seen") == list(range(102, 108))
    book.get_by_role("combobox").select_option(label="zero")
    expect(book.get_by_role("status")).to_contain_text("ZeroDivisionError", **SLOW)
    expect(image).to_be_hidden()
    book.get_by_role("combobox").select_option(label="minus")
    shows(-7)


def state(lab):
    return lab.evaluate("(root) => root.lab.state()")


def paint(page):
    """Paint on the lab, see Python hear of it, and give the lab."""
    lab = labs.started(page.locator(".lab"))
    before = state(lab)["paint"]
    lab.locator("canvas[data-use=paint]").first.click()
    assert state(lab)["paint"] != before
    page.get_by_text(f", {sum(state(lab)['paint']):.2f}").first.wait_for()
    return lab


def pass_state_both_ways(page):
    seed = "document.querySelector('.lab')?.lab?.state().seed"
    page.wait_for_function(f"{seed} === 7")
    lab = paint(page)
    page.get_by_role("button", name="Set from Python").click()
    page.wait_for_function(f"{seed} === 8")
    assert lab.get_by_role("button", name="Copy link").count() == 0
    expect(page.locator(".nsde-still")).to_have_count(2)
    expect(page.locator(".nsde-still:visible")).to_have_count(0)
    return lab


def pixels(uri):
    picture = Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2])))
    return np.asarray(picture.convert("RGB").resize((90, 30), Image.Resampling.BOX), float)


def reopen_without_the_kernel(page, lab, folder):
    labs.wait_until_at_rest(lab)
    still = page.locator(".nsde-still:has(pre)")
    # The search goes on for a while after the painting, and its last steps may leave θ as it is.
    page.wait_for_function(
        """() => {
          const { theta, search } = document.querySelector(".lab").lab.state();
          const call = document.querySelector(".nsde-still:has(img) pre")?.textContent ?? "";
          const finished = search === "done" && !call.includes("unfinished");
          return finished && call.replace(/\\s/g, "").includes(JSON.stringify(theta));
        }"""
    )
    left, picture = state(lab), lab.evaluate("(root) => root.lab.picture()")
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.reload()
    errors = page.get_by_text("model not found")
    # The last is of this test's own widget, which has no still.
    expect(errors).to_have_count(3, **SLOW)
    expect(errors.filter(visible=True)).to_have_count(1)
    expect(page.locator(".nsde-still:visible img")).to_have_count(2)
    given = eval(still.locator("pre").inner_text(), {"lab": lambda place, **opening: opening})
    assert {"paint", "seed"} <= set(given) and given.items() <= left.items()
    # What shows where HTML does not is their picture too, and there is no other.
    outputs = notebooks.read(folder / "chapter.ipynb").cells[3].outputs
    (saved,) = (out.data["image/png"] for out in outputs if "image/png" in out.data)
    assert still.locator("img").get_attribute("src").endswith(saved)
    assert abs(pixels(f",{saved}") - pixels(picture)).max() < 25


def test_widgets_are_live_with_colabs_versions(colab, folder):
    python, variables = colab
    with (
        server([python, "-m", "notebook"], variables, folder) as (url, token),
        browser.chromium() as chromium,
    ):
        page = chromium.new_page(viewport={"width": 1280, "height": 2400})
        page.set_default_timeout(300_000)
        page.goto(f"{url}notebooks/chapter.ipynb{token}")
        page.wait_for_function("window.Jupyter?.notebook?.kernel?.widget_manager")
        page.wait_for_function("Jupyter.notebook.kernel.info_reply.status === 'ok'")
        page.evaluate("Jupyter.notebook.execute_all_cells()")
        flip(page)
        pass_state_both_ways(page)


def test_widgets_are_live_in_jupyterlab_and_stills_once_reopened(folder, tmp_path):
    settings = {"JUPYTER_CONFIG_DIR": str(tmp_path), "JUPYTER_DATA_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "jupyterlab", "--expose-app-in-browser"]
    # By default JupyterLab asks the internet for news and updates.
    command += [
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    with (
        server(command, os.environ | notebooks.ONE_THREAD | settings, folder) as (url, token),
        browser.chromium() as chromium,
    ):
        page = chromium.new_page(viewport={"width": 1280, "height": 2400})
        page.set_default_timeout(300_000)
        page.goto(f"{url}lab/tree/chapter.ipynb{token}")
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        page.wait_for_function(f"{kernel}?.status === 'idle'")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        flip(page)
        reopen_without_the_kernel(page, pass_state_both_ways(page), folder)
