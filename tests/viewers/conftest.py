import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from viewers.studio_page import PATIENCE_MS, StudioPage

import botrail_usd as bt

FLAGS = ["--enable-unsafe-swiftshader", "--use-angle=swiftshader", "--disable-background-networking", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on PATH"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def page(browser):
    """With no GPU each pixel costs, so it is drawn at half size. A script's error fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 720}, device_scale_factor=0.5) as context:
        context.set_default_timeout(PATIENCE_MS)
        opened = context.new_page()
        opened.on("pageerror", lambda error: errors.append(error.stack or error.message))
        yield opened
    assert not errors


@pytest.fixture
def open_studio(page):
    with ExitStack() as stack:

        def opened(scene, **options):
            scene = bt.Scene.open(scene) if isinstance(scene, Path) else scene
            studio = stack.enter_context(bt.studio(scene, port=0, block=False, **options))
            return StudioPage(page, studio)

        yield opened
