"""What can be authored can be read, and one level more is refused when it is authored."""

import pytest

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.errors import TooLarge
from botrail_usd.limits import MAX_NESTING

NESTINGS = [
    lambda steps: steps.repeat(1),
    lambda steps: steps.loop(seq.immediately()),
    lambda steps: steps.select("choose").otherwise(),
]


@pytest.mark.parametrize("combine", [seq.all_of, seq.any_of])
def test_conditions_nest_up_to_the_limit(combine):
    condition = seq.elapsed(seq.expr("0.5"))
    for _ in range(MAX_NESTING):
        condition = combine(condition)
    with pytest.raises(TooLarge, match=f"nest more than {MAX_NESTING} deep"):
        combine(seq.done(), condition)
    scene = bt.Scene()
    scene.sequence("main").step("wait", transition=condition)
    assert scene.simulate_sequence("main").duration == pytest.approx(0.5)


@pytest.mark.parametrize("nest", NESTINGS, ids=["repeat", "loop", "select"])
def test_loops_and_selections_nest_up_to_the_limit(nest):
    scene = bt.Scene()
    steps = scene.sequence("main")
    for level in range(MAX_NESTING):
        steps = NESTINGS[level % len(NESTINGS)](steps)
    steps.step("wait", transition=seq.elapsed(0.5))
    before = scene.stage.GetRootLayer().ExportToString()
    with pytest.raises(TooLarge, match=f"nest more than {MAX_NESTING} deep"):
        nest(steps)
    assert scene.stage.GetRootLayer().ExportToString() == before
    assert scene.simulate_sequence("main").duration == pytest.approx(0.5)
