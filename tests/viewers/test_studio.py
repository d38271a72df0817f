"""The studio and the offline page, in a real Chromium."""

import io
import re
import shutil
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

import botrail_usd as bt
from botrail_usd.cli.main import app

NAME = "<b>x</b><img src=x onerror=alert(1)>"
PATIENCE_MS = 90_000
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
    with browser.new_context(viewport={"width": 1000, "height": 760}, device_scale_factor=0.5) as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


def crate_cell(name="crate"):
    """A red crate that hangs in the air until physics drops it, and a one-second program."""
    scene = bt.Scene()
    scene.add_box(name, size=(0.4, 0.4, 0.4), position=(0, 0, 0.5), color=(0.8, 0.0, 0.0))
    scene.set_physics(name, dynamic=True, mass=2.0)
    scene.add_box("post", size=(0.1, 0.1, 0.4), position=(-1, 1, 0.2))
    scene.add_camera(name, position=(2, -2, 1), look_at=(0, 0, 0.3))
    scene.sequence(name).step(name, transition=bt.seq.elapsed(1.0))
    return scene


def eventually(page, find):
    """What `find` gives once it gives anything; it is asked again after each frame that the browser draws."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while time.monotonic() < deadline:
        if found := find():
            return found
        page.evaluate("new Promise(requestAnimationFrame)")
    raise AssertionError(f"it never happened; the page says: {page.locator('body').inner_text()}")


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


def red_centre(target):
    """Where the crate is on the screen, in CSS pixels."""
    red, green, blue = np.moveaxis(pixels(target.screenshot()), 2, 0)
    # A factor of two would also take viser's orange notice.
    rows, columns = np.nonzero((red > 90) & (red > 3 * green) & (red > 3 * blue))
    return (2 * float(np.median(columns)), 2 * float(np.median(rows))) if len(rows) > 150 else None


def position(page):
    found = re.search(r" at (\S+), (\S+), (\S+) m", page.locator("#status").inner_text())
    return np.array(found.groups(), dtype=float)


def choose(page, label, option):
    page.get_by_label(label, exact=True).first.click()
    page.get_by_role("option", name=option, exact=True).click()


def test_play_moves_the_cursor_and_a_camera_follows_with_names_as_text(page):
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    with bt.studio(crate_cell(NAME), bt.Physics("bullet", world=True), port=0, block=False) as studio:
        assert studio.url.startswith("http://127.0.0.1:")
        page.goto(studio.url)
        status, cursor = page.locator("#status"), page.locator("#chart-cursor")
        expect(status).to_contain_text("Baked, kinematic: 0.00 of 1.00 s")
        expect(status).to_contain_text(f"Step: {NAME}")
        expect(page.locator("#scene-tree")).to_contain_text(NAME)
        expect(cursor).to_be_visible()
        start = cursor.bounding_box()["x"]
        page.get_by_role("button", name="Play").click()
        expect(status).to_contain_text("1.00 of 1.00 s")
        eventually(page, lambda: cursor.bounding_box()["x"] > start + 200)

        choose(page, "Camera", NAME)
        picture = page.locator("img[src^='blob:']")
        hanging = eventually(page, lambda: red_centre(picture))
        page.get_by_label("Physics").click()
        expect(status).to_contain_text("Live, bullet")
        eventually(page, lambda: (now := red_centre(picture)) and now[1] > hanging[1] + 10)
        assert not dialogs
        assert page.locator("img[src='x']").count() == 0


def test_the_mouse_pulls_a_crate_in_the_live_world(page):
    with bt.studio(crate_cell(), bt.Physics("bullet", world=True), port=0, block=False) as studio:
        page.goto(studio.url)
        status = page.locator("#status")
        hanging = eventually(page, lambda: red_centre(page))
        page.get_by_label("Physics").click()
        expect(status).to_contain_text("Live, bullet")
        x, y = eventually(page, lambda: (now := red_centre(page)) and now[1] > hanging[1] + 20 and now)
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 60, y - 260, steps=4)
        expect(status).to_contain_text("Pulling crate")
        eventually(page, lambda: position(page)[2] > 0.45)
        eventually(page, lambda: (now := red_centre(page)) and now[1] < y - 80)
        page.mouse.up()
        expect(status).to_contain_text("Drag a body")
        eventually(page, lambda: position(page)[2] < 0.3)
        assert np.linalg.norm(position(page)[:2]) > 0.05
        page.get_by_label("Physics").click()
        expect(status).to_contain_text("crate at 0.000, 0.000, 0.500 m")


def test_it_reloads_and_a_broken_edit_keeps_the_last_good_cell(page, tmp_path):
    file, scene = tmp_path / "cell.usda", crate_cell()
    scene.save(file)
    with bt.studio(bt.Scene.open(file), port=0, block=False) as studio:
        page.goto(studio.url)
        tree, error = page.locator("#scene-tree"), page.locator("#error")
        expect(tree).to_contain_text("crate")
        file.write_text("#usda 1.0\ndef Xform {")
        expect(error).to_contain_text("cannot be read as USD")
        expect(tree).to_contain_text("crate")
        scene.add_box("bench", size=(0.2, 0.2, 0.2), position=(1, 1, 0.1))
        scene.save(file)
        expect(tree).to_contain_text("bench")
        expect(error).to_have_count(0)


def test_the_offline_page_plays_the_cycle(page, tmp_path):
    stage, file, scene = tmp_path / "cell.usda", tmp_path / "cycle.html", crate_cell(NAME)
    scene.add_conveyor("belt", (0, 0, 0.5), (4, 1, 0.5), (-0.1, 0, 0))
    scene.sequence("feed").step("run", [bt.seq.start("belt")], bt.seq.elapsed(10.0))
    scene.save(stage)
    assert CliRunner().invoke(app, ["bake", str(stage), "--html", str(file)], catch_exceptions=False).exit_code == 0
    assert NAME not in file.read_text(encoding="utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    # It draws without a pause, and with no GPU each pixel costs.
    page.set_viewport_size({"width": 440, "height": 440})
    page.goto(file.as_uri())
    page.add_style_tag(content=".mantine-Notifications-root { display: none }")
    first = eventually(page, lambda: red_centre(page))
    eventually(page, lambda: (now := red_centre(page)) and abs(now[0] - first[0]) > 15)
    assert not [url for url in requests if url.startswith(("http", "ws"))]
