"""Finding things in the studio, and reading a bake there, in a real Chromium."""

import http.server
import re
import threading

import av
import numpy as np
import pytest
from gantries import through_a_fence
from playwright.sync_api import expect
from studio_cells import HTML, STAGES, belt_cell, crate_cell, saved
from viewers.studio_page import centre_of, is_red, is_violet, pixels_of

import botrail_usd as bt
from botrail_usd import seq


def test_a_click_in_the_tree_lights_and_frames_a_carton_and_so_do_the_search_and_the_view(open_studio, page):
    studio = open_studio(STAGES / "indexing_line.usda")
    timeline = bt.Scene.open(STAGES / "indexing_line.usda").simulate_sequences(
        ["line", "st1/cycle", "st2/cycle", "st3/cycle"]
    )
    studio.seek(9.5)
    position = timeline.object_pose("cartons/c2", studio.t)[0]
    studio.settle()
    assert len(pixels_of(studio.view, is_violet)) == 0
    studio.press("Open cartons")
    page.locator(".tree-row[data-name='cartons/c2']").click()
    expect(studio["selected-path"]).to_have_text("/Cell/cartons/c2")
    studio.settle()
    lit = pixels_of(studio.view, is_violet)
    assert len(lit) > 200
    assert np.median(lit, axis=0) == pytest.approx((350, 227), abs=40)
    assert studio.camera.look_at == pytest.approx(position, abs=0.1)
    expect(studio["inspector"]).to_contain_text("in the pool of feeder")
    expect(page.locator(".setting[data-name='botrail:spec:mass_kg'] .layer")).to_have_text("carton.usda")

    page.keyboard.press("Escape")
    expect(studio["selected-path"]).to_have_count(0)
    studio.click_on(position)
    expect(studio["selected-path"]).to_have_text("/Cell/cartons/c2")
    expect(page.get_by_role("treeitem", selected=True)).to_have_attribute("data-name", "cartons/c2")

    studio.field("Search").fill("st2 press")
    expect(page.locator(".tree-row[data-name='st1/press']")).to_have_count(0)
    studio.find("st2/press")
    expect(studio["inspector"]).to_contain_text("linear axis")


@pytest.mark.parametrize("stage", ["warehouse", "indexing_line"])
def test_the_chart_names_any_step_zooms_and_keeps_its_axis(open_studio, page, stage):
    scene = bt.Scene.open(STAGES / f"{stage}.usda")
    timeline = scene.simulate_sequences(scene.sequence_names)
    studio = open_studio(scene)
    expect(studio["headline"]).to_contain_text(f"{timeline.cycle_time:.2f} s")
    for program in scene.sequence_names:
        own = (span for span in timeline.step_spans if span.name.startswith(f"{program}/") and span.duration > 0.05)
        span = min(own, key=lambda span: span.duration)
        name = span.name.removeprefix(f"{program}/")
        studio.point_at(program, (span.start + span.end) / 2)
        expect(studio["chart-tip"]).to_contain_text(f"{name}: {span.start:.2f} to {span.end:.2f} s")

    page.mouse.wheel(0, 5000)
    studio.eventually(lambda: page.locator(".chart-scroller").evaluate("each => each.scrollTop") > 50)
    assert studio.axis.bounding_box()["y"] == pytest.approx(studio["chart"].bounding_box()["y"], abs=1)
    studio.seek((span.start + span.end) / 2)
    page.mouse.wheel(0, -1000)
    studio.eventually(lambda: np.ptp(studio.window) < timeline.duration / 20)
    assert studio.window[0] < studio.t < studio.window[1]
    expect(studio.row(program).locator(".bar").get_by_text(name, exact=True).first).to_be_visible()
    studio.press("Fit")
    assert studio.window == pytest.approx((0, timeline.duration))


def test_a_click_on_a_bar_seeks_and_play_goes_on_from_there(open_studio, page):
    studio = open_studio(belt_cell())
    studio.find("case")
    studio.point_at("feed", 1.2)
    page.mouse.down()
    page.mouse.up()
    studio.eventually(lambda: abs(studio.t - 1.2) < 0.01)
    assert studio["chart-cursor"].bounding_box()["x"] == pytest.approx(studio.x_of(1.2), abs=3)
    expect(studio["place"]).to_have_text(f"{studio.t / 2:.3f}, 0.000, 0.100 m")
    studio.press("Play")
    expect(studio["time"]).to_have_text("2.00 of 2.00 s")
    studio.point_at("count", 1.0)
    expect(studio["chart-tip"]).to_have_text("count = 0, since 0.00 s")


def test_every_active_step_is_listed_and_the_list_stays_where_it_is_scrolled(open_studio):
    scene = bt.Scene()
    for number in range(20):
        scene.sequence(f"p{number}").repeat(20).step(f"tick{number}", transition=seq.elapsed(0.1))
    studio = open_studio(scene)
    expect(studio["steps"].locator(".step")).to_have_text([f"tick{number}" for number in range(20)])
    for row in studio["steps"].locator(".step-row").all()[:8]:
        expect(row).to_be_in_viewport(ratio=1)
    studio["steps"].evaluate("each => each.scrollTop = 200")
    studio.press("Play")
    expect(studio["steps"].locator(".note").last).to_have_text("ended")
    assert studio["steps"].evaluate("each => each.scrollTop") == 200


def test_the_pick_cell_opens_with_its_whole_cycle_in_view(open_studio):
    scene = bt.Scene.open(STAGES / "pick_cell.usda")
    timeline = scene.simulate_sequence("cycle")
    studio = open_studio(scene)
    expect(studio["verdict"]).to_contain_text("Passed")
    expect(studio["assumptions"]).to_contain_text(str(timeline.assumptions[0]))
    studio.settle()
    box = studio.view.bounding_box()
    for t in np.linspace(0, timeline.duration, 40):
        x, y = studio.on_screen(timeline.object_pose("carton", t)[0])
        assert box["x"] < x < box["x"] + box["width"] and box["y"] < y < studio["view-bar"].bounding_box()["y"]
    # A click selects the nearest thing, so nothing hides these.
    studio.field("Aids").uncheck()
    studio.seek(timeline.duration - 0.05)
    studio.click_on(timeline.object_pose("carton", timeline.duration)[0])
    expect(studio["selected-path"]).to_have_text("/Cell/carton")


def test_the_tool_s_path_is_coloured_by_its_speed(open_studio, tmp_path):
    scene = through_a_fence(tmp_path)
    scene.remove_obstacle("fence")
    studio = open_studio(scene)
    timeline = scene.simulate_sequence("main")
    xs = [timeline.sample(t)[0] for t in np.arange(0, 2.01, 0.01)]
    expect(studio["top-speed"]).to_have_text(f"{np.diff(xs).max() / 0.01:#.3g} m/s")

    def counts():
        is_fast = lambda r, g, b: (r > b + 60) & (r > g)  # noqa: E731
        is_slow = lambda r, g, b: b > r + 60  # noqa: E731
        return [len(pixels_of(studio.view, colour)) for colour in (is_slow, is_fast)]

    studio.page.add_style_tag(content="#view-bar { opacity: 0 }")
    studio.settle()
    shown = counts()
    studio.page.locator("#paths").uncheck()
    studio.eventually(lambda: all(now < before - 5 for now, before in zip(counts(), shown, strict=True)))


def test_a_click_on_an_incident_goes_there_and_lights_both_bodies(open_studio, page, tmp_path):
    scene = through_a_fence(tmp_path)
    (incident,) = scene.simulate_sequence("main").incidents
    studio = open_studio(scene)
    expect(studio["verdict"]).to_contain_text("Failed: 1 incident")
    studio.field("Tool path").uncheck()
    studio.settle()
    assert len(pixels_of(studio.view, is_red)) == 0
    studio.row("incidents").locator(".bar").click()
    studio.eventually(lambda: studio.t == pytest.approx(incident.t))
    studio.eventually(lambda: len(pixels_of(studio.view, is_red)) > 500)
    studio.seek(0.1)
    studio.eventually(lambda: len(pixels_of(studio.view, is_red)) == 0)
    studio["verdict"].click()
    page.get_by_role("button", name=incident.message).click()
    studio.eventually(lambda: studio.t == pytest.approx(incident.t))


def test_a_selected_camera_extends_its_frustum_shows_its_picture_and_records(open_studio, page, tmp_path):
    scene = belt_cell()
    scene.add_camera("side", position=(0.5, -1.5, 0.6), look_at=(0.5, 0, 0.1), resolution=(160, 120), far=3.0)
    studio = open_studio(scene)
    studio.find("side")
    studio.press("Frame all")
    studio.settle()
    page.add_style_tag(content="#messages { opacity: 0 }")
    assert np.ptp(pixels_of(studio.view, is_violet), axis=0).max() > 250
    page.add_style_tag(content="#messages { opacity: 1 }")
    first = studio.eventually(lambda: centre_of(studio["picture"], is_red))
    studio.seek(1.9)
    studio.eventually(lambda: (now := centre_of(studio["picture"], is_red)) and now[0] > first[0] + 50)
    with page.expect_download() as download:
        studio.press("Record video")
    assert download.value.suggested_filename == "side.mp4"
    bt.capture.record_camera(scene.simulate_sequence("feed"), "side", tmp_path / "same.mp4")
    with av.open(str(download.value.path())) as video:
        assert len(list(video.decode(video=0))) == 61
    assert download.value.path().read_bytes() == (tmp_path / "same.mp4").read_bytes()


def test_the_mouse_pulls_a_crate_in_the_live_world(open_studio, page, engine):
    studio = open_studio(crate_cell(), physics=bt.Physics(engine, world=True))

    def height():
        return float(re.search(r"(\S+) m$", studio["place"].inner_text())[1])

    studio.field("Physics").check()
    expect(studio["status"]).to_contain_text("Live: drag a body")
    expect(studio["engine"]).to_have_text(engine)
    studio.click_on((0, 0, 0.2))
    expect(studio["selected-path"]).to_contain_text("crate")
    studio.drag((0, 0, 0.2), (0.2, 0, 0.9), let_go=False)
    expect(studio["status"]).to_contain_text("pulling crate")
    studio.eventually(lambda: height() > 0.45)
    page.mouse.up()
    studio.eventually(lambda: height() < 0.3)
    studio.field("Physics").uncheck()
    expect(studio["place"]).to_have_text("0.000, 0.000, 0.500 m")


def test_a_name_with_html_in_it_is_text_in_every_view(open_studio, page, tmp_path):
    scene = through_a_fence(tmp_path)
    robot = scene.robot_names[0]
    scene.add_box(f"wall{HTML}", (0.01, 1, 1), (0.8, 0, 0.5))
    scene.set_part(f"wall{HTML}", category="structure", model=HTML)
    scene.add_camera(f"camera{HTML}", position=(2, -2, 1), look_at=(0, 0, 0.3), resolution=(32, 24))
    scene.define_signal(f"signal{HTML}")
    scene.define_variable(f"variable{HTML}", 0)
    scene.add_segment(f"motion{HTML}")
    scene.sequence(f"program{HTML}").step(f"step{HTML}", transition=seq.signal(f"signal{HTML}"))
    scene.save(tmp_path / "<img src=x>.usda")
    studio = open_studio(tmp_path / "<img src=x>.usda", max_duration=3)
    for view in ("scene-tree", "steps", "chart", "summary", "error", "io", "programs", "cameras"):
        expect(studio[view]).to_contain_text(HTML)
    for view in ("h1", "#layer"):
        expect(page.locator(view)).to_have_text("<img src=x>.usda")
    studio["steps"].get_by_text(f"program{HTML}").click()
    for view in ("sfc", "ladder", "diagram-note"):
        expect(studio[view]).to_contain_text("<b>x</b>")
    studio.point_at(f"program{HTML}", 1.0)
    expect(studio["chart-tip"]).to_contain_text(HTML)
    studio.find(f"camera{HTML}")
    expect(studio["camera-name"]).to_contain_text(HTML)
    studio.find(f"wall{HTML}")
    expect(studio["inspector"].locator(".setting", has_text="part:model")).to_contain_text(HTML)
    studio.type("x", HTML)
    expect(studio["notice"]).to_contain_text(HTML)
    studio.find(robot)
    studio.press("Drag the tool")
    expect(studio["tool-motions"].locator("option")).to_have_attribute("value", f"motion{HTML}")
    assert page.locator("b, img[src='x']").count() == 0


def test_a_page_of_another_origin_is_refused(open_studio, page, tmp_path):
    studio = open_studio(saved(belt_cell(), tmp_path))
    url = page.url
    opens = """([url, protocols]) => new Promise((answer) => {
        const socket = new WebSocket(url, protocols);
        socket.onopen = () => answer(true);
        socket.onerror = () => answer(false);
    })"""
    sockets = [[f"{url.replace('http', 'ws')}workbench", []], [url.replace("http", "ws"), ["viser-v1.1.1"]]]
    assert [page.evaluate(opens, socket) for socket in sockets] == [True, True]

    class Foreign(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f"<iframe src='{url}'></iframe>".encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Foreign) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        assert [page.evaluate(opens, socket) for socket in sockets] == [False, False]
        assert page.frames[1].locator("#scene-tree").count() == 0
        server.shutdown()
    page.goto(url)
    studio.wait_for_bake()
