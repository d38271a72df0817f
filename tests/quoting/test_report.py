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
    assert tiles(page) == {
        "Cycle time": "0.75 s",
        "Throughput": "4,800 an hour",
        "Whole run": "3.0 s",
        "Floor space": floor,
    }
    sources = {image["alt"]: image["src"] for image in page.find_all("img")}
    assert len(sources) == 3
    assert all(source.startswith("data:image/") for source in sources.values())
    plan = base64.b64decode(sources["The plan of the cell"].partition(",")[2]).decode()
    assert {"2020", "460", "2010", "500"} <= set(re.findall(r">(\d+)<", plan))


def test_a_short_inner_loop_and_a_growing_length_are_no_cycle_and_no_throughput(tmp_path):
    scene = cell()
    scene.define_variable("offset_mm")
    program = scene.sequence("main").step("load", transition=seq.elapsed(10))
    program.repeat(4).step("screw", [seq.assign("offset_mm", "offset_mm + 250")], seq.elapsed(0.5))
    figures = tiles(page_of(scene, tmp_path, engines=[])[1])
    assert (figures["Cycle time"], figures["Throughput"]) == ("12.00 s", "300 an hour")


def test_a_program_that_was_left_out_or_completed_no_pass_was_not_tested(tmp_path):
    scene = cell()
    scene.sequence("slow").loop().step("wait", transition=seq.elapsed(200))
    write(scene, 1.0, name="other")
    _, page = page_of(scene, tmp_path, names=["slow"], engines=[], max_duration=3)
    assert "program slow (it completed no pass in 3 s)" in page.select_one(".verdict.partial").text
    assert "program other" in page.select_one(".verdict.partial").text
    assert tiles(page)["Cycle time"] == "not given"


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
