"""Draws the README's pictures: `make pictures`."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import botrail_usd as bt

HERE = Path(__file__).parent
STAGES = HERE.parent.parent / "stages"

palletizer = bt.Scene.open(STAGES / "palletizer.usda")
palletizer.add_box("floor", (40, 40, 0.02), (0, 0, -0.01), color=(0.55, 0.56, 0.57))
palletizer.add_camera("overview", position=(6.8, 3.6, 5.2), look_at=(0.85, 0, 0.65), fov=42)
stacking = palletizer.simulate_sequence("palletize")
window = {"start": 226.5, "end": 241.5}
bt.capture.record_camera(stacking, "overview", HERE / "palletizer.gif", fps=12.5, resolution=(640, 440), **window)

scene = bt.Scene.open(STAGES / "pick_cell.usda")
timeline = scene.simulate_sequences(scene.sequence_names)
timeline.plot(HERE / "pick_cell_chart.svg")

with bt.studio(scene, port=0, block=False) as studio, sync_playwright() as playwright:
    flags = ["--enable-unsafe-swiftshader", "--use-angle=swiftshader", "--disable-background-networking"]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(studio.url)
    page.wait_for_timeout(4000)
    page.locator(".bar", has_text="carry").click()
    page.get_by_label("Open to_pallet").click()
    page.locator(".tree-row", has_text="over_pallet").click()
    page.locator("#selected-path").wait_for()
    page.get_by_role("button", name="Frame all").click()
    page.get_by_role("tab", name="SFC").click()
    page.wait_for_timeout(8000)
    page.screenshot(path=HERE / "studio.png")
