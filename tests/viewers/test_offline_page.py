"""The page that `bake --html` writes, in a real Chromium with no network."""

import pytest
from gantries import through_a_fence
from playwright.sync_api import expect
from studio_cells import HTML, belt_cell
from typer.testing import CliRunner
from viewers.studio_page import ChartPage, centre_of, is_red, pixels_of

import botrail_usd as bt
from botrail_usd.cli.main import app


def opened(page, scene, stage):
    scene.save(stage)
    file = stage.with_name("cycle.html")
    CliRunner().invoke(app, ["bake", str(stage), "--html", str(file)], catch_exceptions=False)
    page.context.set_offline(True)
    page.goto(file.as_uri())
    return ChartPage(page)


def test_it_has_the_name_the_cycle_time_the_steps_and_the_chart(page, tmp_path):
    scene = belt_cell()
    scene.sequence(HTML).step(f"</script>{HTML}", transition=bt.seq.elapsed(1.0))
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    offline = opened(page, scene, tmp_path / "<b>line 4.usda")
    expect(page).to_have_title("<b>line 4")
    expect(page.locator("h1")).to_have_text("<b>line 4")
    expect(offline["headline"]).to_contain_text("Cycle time 2.00 s")
    expect(offline["verdict"]).to_contain_text("Passed")
    offline.eventually(lambda: offline.t > 0)

    offline.seek(0.05)
    expect(offline["steps"].locator(".step")).to_have_text(["run", f"</script>{HTML}"])
    offline.point_at("feed", 1.0)
    expect(offline["chart-tip"]).to_have_text("run: 0.00 to 2.00 s (2.00 s)")
    places = []
    for t in (1.9, 0.05, 1.9):
        offline.seek(t)
        page.wait_for_timeout(500)
        offline.eventually(
            lambda: (now := centre_of(offline.view, is_red)) and (not places or abs(now[0] - places[-1][0]) > 50)
        )
        places.append(centre_of(offline.view, is_red))
    assert places[2] == pytest.approx(places[0], abs=6)
    assert page.locator("b, img").count() == 0
    assert not [url for url in requests if url.startswith(("http", "ws"))]


def test_a_click_on_an_incident_goes_there_and_lights_its_bodies(page, tmp_path):
    scene = through_a_fence(tmp_path)
    (incident,) = scene.simulate_sequence("main").incidents
    offline = opened(page, scene, tmp_path / "crash.usda")
    expect(offline["verdict"]).to_contain_text("Failed: 1 incident")
    offline.row("incidents").locator(".bar").click()
    offline.eventually(lambda: offline.t == pytest.approx(incident.t))
    offline.eventually(lambda: len(pixels_of(offline.view, is_red)) > 300)
    offline.seek(0.1)
    offline.eventually(lambda: len(pixels_of(offline.view, is_red)) == 0)
