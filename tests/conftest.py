import os
import shutil

import numpy as np
import pytest
from hypothesis import settings

from common import pixels
from common.io import images
from experiments import drawings
from mjgan.thermal import levels
from tests.support import need

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # It is very slow on a batch of one.

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def street():
    """Raw thermal counts and a colour frame, 320 x 240."""
    return drawings.street((320, 240))


@pytest.fixture(scope="session")
def cards():
    """Three aligned frames and their truth, 320 x 240."""
    return drawings.stack((320, 240))


@pytest.fixture
def pair_files(tmp_path, street):
    paths = tmp_path / "ir.png", tmp_path / "visible.png"
    for path, image in zip(paths, street, strict=True):
        images.write(path, image, maker="")
    return paths


@pytest.fixture
def stack_folder(tmp_path, cards):
    for index, frame in enumerate(cards[0]):
        images.write(tmp_path / "stack" / f"{index}.png", frame, maker="")
    return tmp_path / "stack"


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Three small scenes to train on, for either job."""
    folder = tmp_path_factory.mktemp("data")
    for seed in range(3):
        ir, visible = drawings.street((128, 96), seed)
        images.write(folder / f"ir/{seed}.png", pixels.to_depth(levels.to_display(ir), np.uint8))
        images.write(folder / f"vis/{seed}.png", visible)
        images.write(folder / f"images/{seed}.png", visible)
        images.write(folder / f"masks/{seed}.png", (ir > 7980).astype(np.uint8) * 255)
    return folder


@pytest.fixture(scope="module")
def browser():
    """The chromium that is on the PATH. Playwright only drives it, and downloads nothing."""
    from playwright.sync_api import sync_playwright

    need(path := shutil.which("chromium"), "chromium is not on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as found:
        yield found


@pytest.fixture
def open_page(browser):
    """Opens a file in a tab, offline. A script that fails, or any request, fails the test."""
    faults = []
    with browser.new_context(offline=True, viewport={"width": 1280, "height": 900}) as context:

        def open_file(path):
            def check(request):
                if request.url != path.as_uri() and not request.url.startswith(("data:", "blob:")):
                    faults.append(f"asked for {request.url}")

            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", check)
            page.goto(path.as_uri())
            return page

        yield open_file
    assert not faults
