import math

import pytest
from quoted_cells import CELLS, ROOT

import botrail_usd as bt


@pytest.mark.parametrize("name", CELLS)
def test_an_example_is_short_and_its_stage_is_the_same_cell(name):
    assert len((ROOT / "examples" / f"{name}.py").read_text().splitlines()) <= 40
    built, saved = CELLS[name](), bt.Scene.open(ROOT / "stages" / f"{name}.usda")
    assert saved.bom() == built.bom(), "run `make stages`"
    assert saved.io_list() == built.io_list()
    assert len(saved.sequence_names) == 1
    assert saved.check().findings == []
    assert saved.physics_plan().rows == built.physics_plan().rows
    for obstacle in built.obstacle_names[::7]:
        assert saved.obstacle_pose(obstacle)[0] == pytest.approx(built.obstacle_pose(obstacle)[0], abs=1e-9)


def test_every_fifth_part_is_rejected_and_the_others_go_back():
    scene = bt.Scene.open(ROOT / "stages" / "cnc_tending.usda")
    timeline = scene.simulate_sequence("tend")
    assert timeline.incidents == []
    places = scene.pattern("blanks/pockets")
    places[4], places[9] = scene.pattern("rejects/pockets")
    for number, ((x, y, z), _) in enumerate(places):
        assert timeline.object_pose(f"blanks/blank_{number}", math.inf)[0] == pytest.approx((x, y, z + 0.04), abs=1e-4)
