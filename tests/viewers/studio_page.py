"""Drives the studio's page as a user does, and reads what is on the screen."""

import io
import math
import re
import time

import numpy as np
from PIL import Image
from playwright.sync_api import expect

PATIENCE_MS = 90_000
CSS_PIXELS = 2


def is_red(red, green, blue):
    return (red > 90) & (red > 3 * green) & (red > 3 * blue)


def is_violet(red, green, blue):
    return (red > green + 30) & (blue > green + 40)


def pixels_of(target, has_colour):
    """(n, 2): where in the element there is that colour, in CSS pixels."""
    picture = np.asarray(Image.open(io.BytesIO(target.screenshot())).convert("RGB")).astype(int)
    rows, columns = np.nonzero(has_colour(*np.moveaxis(picture, 2, 0)))
    return CSS_PIXELS * np.column_stack((columns, rows))


def centre_of(target, has_colour, least=40):
    found = pixels_of(target, has_colour)
    return tuple(np.median(found, axis=0)) if len(found) >= least else None


class ChartPage:
    """What the studio and the offline page share."""

    def __init__(self, page):
        self.page = page
        self.view = page.locator("#view")
        self.axis = page.get_by_role("slider", name="Time")

    def __getitem__(self, identifier):
        return self.page.locator(f"#{identifier}")

    def eventually(self, find):
        """What `find` gives once it gives anything; it is asked again after each frame that the browser draws."""
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while time.monotonic() < deadline:
            if found := find():
                return found
            self.page.evaluate("new Promise(requestAnimationFrame)")
        raise AssertionError(f"it never happened; the page says: {self.page.locator('body').inner_text()!r}")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    @property
    def t(self):
        return float(self.axis.get_attribute("aria-valuenow"))

    @property
    def window(self):
        return tuple(float(self.axis.get_attribute(f"aria-value{end}")) for end in ("min", "max"))

    def x_of(self, t):
        box = self.axis.bounding_box()
        start, end = self.window
        return round(box["x"] + box["width"] * (t - start) / (end - start))

    def row(self, name):
        return self.page.locator(".chart-row").filter(
            has=self.page.get_by_text(name, exact=True).and_(self.page.locator(".label"))
        )

    def point_at(self, row, t):
        self.row(row).scroll_into_view_if_needed()
        box = self.row(row).bounding_box()
        self.page.mouse.move(self.x_of(t), box["y"] + box["height"] / 2)

    def seek(self, t):
        self.page.mouse.click(self.x_of(t), self.axis.bounding_box()["y"] + 10)
        self.eventually(lambda: abs(self.x_of(self.t) - self.x_of(t)) < 2)


class StudioPage(ChartPage):
    def __init__(self, page, studio):
        super().__init__(page)
        self._studio = studio
        page.goto(studio.url)
        self.wait_for_bake()
        self.eventually(lambda: studio._server.get_clients())

    def wait_for_bake(self):
        expect(self["summary"]).to_contain_text(re.compile("time|Stopped|No program"))

    def open_tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def find(self, name):
        self.type("Search", name)
        expect(self.page.locator("#inspector h2")).to_contain_text(name)
        self.field("Search").fill("")

    def pose(self):
        return np.array([float(self.field(name).input_value()) for name in ("x", "y", "z", "roll", "pitch", "yaw")])

    @property
    def camera(self):
        """As the browser has reported it."""
        (client,) = self._studio._server.get_clients().values()
        return client.camera

    def settle(self):
        """Waits until the 3D view shows the cell, and no longer changes."""
        pictures = [None]

        def is_still():
            self.page.wait_for_timeout(400)
            pictures.append(self.view.screenshot())
            return (
                pictures[-3:] == [pictures[-1]] * 3 and len(pixels_of(self.view, lambda r, g, b: r + g + b < 600)) > 500
            )

        self.eventually(is_still)

    def on_screen(self, point):
        camera = self.camera
        box = self.view.bounding_box()
        ahead = (camera.look_at - camera.position) / np.linalg.norm(camera.look_at - camera.position)
        right = np.cross(ahead, (0, 0, 1)) / math.hypot(*ahead[:2])
        offset = np.subtract(point, camera.position)
        scale = box["height"] / 2 / math.tan(camera.fov / 2) / (offset @ ahead)
        x = box["x"] + box["width"] / 2 + scale * offset @ right
        return np.array([x, box["y"] + box["height"] / 2 - scale * offset @ np.cross(right, ahead)])

    def click_on(self, point):
        self.settle()
        self.page.mouse.click(*self.on_screen(point))

    def gizmo_metres(self, at):
        """The length of the gizmo's arrows, which keep their size on the screen."""
        camera = self.camera
        ahead = (camera.look_at - camera.position) / np.linalg.norm(camera.look_at - camera.position)
        depth = np.subtract(at, camera.position) @ ahead
        return 70 * depth * math.tan(camera.fov / 2) / (self.view.bounding_box()["height"] / 2)

    def drag(self, start, end, *, let_go=True):
        """From one world point to another."""
        mouse = self.page.mouse
        mouse.move(*self.on_screen(start), steps=2)
        mouse.down()
        mouse.move(*self.on_screen(end), steps=4)
        if let_go:
            mouse.up()

    def drag_arrow(self, at, shift, **options):
        """Takes the gizmo at a world point by the arrow that lies along `shift`, and moves it by that."""
        self.settle()
        grip = at + 0.85 * self.gizmo_metres(at) * np.divide(shift, np.linalg.norm(shift))
        self.drag(grip, grip + shift, **options)
