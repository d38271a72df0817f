import base64
import re

import pytest
from bs4 import BeautifulSoup
from builders import write

import botrail_usd as bt
from botrail_usd import parts, seq

HOSTILE = "<script>alert(1)<&script> $x$"


def cell(name="case"):
    scene = bt.Scene()
    parts.conveyor(scene, "in", (2, 0.4, 0.7), (1, 0.5, 0), speed=0.5, end_stop=True)
    parts.case(scene, name, (0.2, 0.2, 0.2), 1, (2.6, 0.5, 0.7))
    return scene


def page_of(scene, tmp_path, **options):
    verdict = scene.export_report(tmp_path / "report.html", **options)
    return verdict, BeautifulSoup((tmp_path / "report.html").read_text(encoding="utf-8"), "html.parser")


def tiles(page):
    return {tile.span.text: tile.b.text for tile in page.select(".tiles div")}


def test_the_page_has_the_figures_and_the_plan_and_keeps_text_as_text(tmp_path, engine):
    scene = cell(HOSTILE)
    scene.sequence("main").repeat(4, "pass").step(HOSTILE, transition=seq.elapsed(0.75))
    verdict, page = page_of(scene, tmp_path, engines=[engine], title=HOSTILE)
    assert verdict.ok
    assert page.select_one(".verdict.good")
    assert page.h1.text == HOSTILE
    assert not page.find("script")
    floor = "2.02 \N{MULTIPLICATION SIGN} 0.46 m"
    assert tiles(page) == {"Cycle time": "0.75 s", "Throughput": "4,800 an hour", "Floor space": floor}
    sources = {image["alt"]: image["src"] for image in page.find_all("img")}
    assert len(sources) == 3
    assert all(source.startswith("data:image/") for source in sources.values())
    plan = base64.b64decode(sources["The plan of the cell"].partition(",")[2]).decode()
    assert {"2020", "460", "2010", "500"} <= set(re.findall(r">(\d+)<", plan))


def test_without_physics_the_page_does_not_say_that_the_cell_works(tmp_path):
    scene = cell()
    write(scene, 0.5)
    _, page = page_of(scene, tmp_path, engines=[])
    assert "Not tested: physics" in page.select_one(".verdict.partial").text


@pytest.mark.parametrize("steps", [[seq.elapsed(9)], []], ids=["timeout", "no program"])
def test_a_cell_that_fails_gets_no_cycle_time(steps, tmp_path):
    scene = cell()
    if steps:
        write(scene, *steps)
    verdict, page = page_of(scene, tmp_path, engines=[], max_duration=2)
    assert not verdict.ok
    assert page.select_one(".verdict.bad li")
    assert tiles(page)["Cycle time"] == "not given"
    assert "Throughput" not in tiles(page)
