import os
import secrets
import shutil
import socket
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
PATIENCE = 90_000  # milliseconds


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=QUIET
        ).new_page()


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook that holds the explorer, in a JupyterLab of our own."""
    cell = nbformat.v4.new_code_cell("import postabs\npostabs.Explorer()")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=[cell], metadata=kernel),
        tmp_path / "explore.ipynb",
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, token = probe.getsockname()[1], secrets.token_hex()
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--expose-app-in-browser",
    ]
    offline = ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")
    environment = (
        os.environ | dict.fromkeys(folders, str(tmp_path)) | {"JUPYTER_TOKEN": token}
    )
    command = [sys.executable, "-m", "jupyterlab", *options, *offline]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
    ) as server:
        assert any("is running at" in line for line in server.stderr)
        yield f"http://127.0.0.1:{port}/lab/tree/explore.ipynb?token={token}"
        server.terminate()


def test_a_slider_moves_the_plot_in_jupyterlab(lab, page):
    page.goto(lab)
    expect(page.get_by_text("| Idle")).to_be_visible(timeout=PATIENCE)
    page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
    counts, picture = (
        page.get_by_text("The reader answers"),
        page.locator("img.widget-image"),
    )
    expect(counts).to_be_visible(timeout=PATIENCE)
    words, pixels = counts.inner_text(), picture.screenshot()

    for _ in range(5):
        page.locator(".noUi-handle").first.press("ArrowRight")
    expect(page.locator(".widget-readout").first).to_have_text("0.60")
    expect(counts).not_to_have_text(words, timeout=PATIENCE)
    assert picture.screenshot() != pixels
