import math
from itertools import combinations

import numpy as np
import pytest
from builders import bake, where
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import botrail_usd as bt
from botrail_usd import patterns


def footprints(places, case):
    """The low and the high corner of each."""
    found = []
    for (x, y, _), (_, _, qz, _) in places:
        half = np.array(case[1::-1] if abs(abs(qz) - math.sqrt(0.5)) < 1e-6 else case[:2]) / 2
        found.append((np.array([x, y]) - half, np.array([x, y]) + half))
    return found


def test_a_grid_runs_along_x_first_and_is_centred():
    places = patterns.grid((2, 2, 2), (0.2, 0.1, 0.3), on=((1, 0, 0.5), (0, 0, 0, 1)))
    expected = [(x, y, z) for z in (0.5, 0.8) for y in (-0.05, 0.05) for x in (0.9, 1.1)]
    assert np.array([position for position, _ in places]) == pytest.approx(np.array(expected))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(150, 600), st.integers(120, 400), st.sampled_from(["column", "interlocked", "pinwheel"]))
def test_cases_keep_their_gap_and_stay_on_the_deck(length, width, style):
    case = (length / 1000, width / 1000, 0.2)
    try:
        places = patterns.pallet(case, "EUR", 2, style, gap=0.005)
    except bt.BotrailError:
        assume(False)
    half = len(places) // 2
    assert [round(position[2], 9) for position, _ in places] == [0.0] * half + [0.2] * half
    for layer in (places[:half], places[half:]):
        boxes = footprints(layer, case)
        assert all((np.abs(corner) <= (0.6 + 1e-9, 0.4 + 1e-9)).all() for box in boxes for corner in box)
        assert all(np.maximum(a[0] - b[1], b[0] - a[1]).max() >= 0.005 - 1e-9 for a, b in combinations(boxes, 2))


@pytest.mark.parametrize(
    ("style", "count", "is_repeated"), [("column", 8, True), ("interlocked", 8, False), ("pinwheel", 8, False)]
)
def test_only_a_column_repeats_its_joints(style, count, is_repeated):
    places = patterns.pallet((0.4, 0.3, 0.25), (1.22, 1.02), 2, style, per_layer=count)
    lower, upper = ({tuple(np.round(at[:2], 6) + 0.0) for at, _ in layer} for layer in (places[:count], places[count:]))
    assert (lower == upper) == is_repeated


@pytest.mark.parametrize(("case", "deck"), [((0.35, 0.25, 0.2), "GMA"), ((0.45, 0.15, 0.2), "EUR")])
def test_an_interlocked_stack_stands(case, deck, world):
    scene = bt.Scene()
    bt.parts.pallet(scene, "pallet", deck)
    places = patterns.pallet(case, deck, 2, "interlocked", scene.frame("pallet/top"), gap=0.002)
    for number, (position, (_, _, z, w)) in enumerate(places):
        bt.parts.case(scene, f"case{number}", case, 5, position, 2 * math.atan2(z, w))
    timeline = bake(scene, 1.5, physics=world())
    for number, ((x, y, z), _) in enumerate(places):
        assert where(timeline, f"case{number}") == pytest.approx((x, y, z + 0.1), abs=0.005)


def test_a_layer_is_filled_from_the_far_side():
    places = patterns.pallet((0.4, 0.4, 0.25), "EUR", robot_at=(0, -2, 0))
    assert [round(position[1], 9) for position, _ in places] == [0.2] * 3 + [-0.2] * 3


def test_a_layer_that_does_not_fit_is_refused_with_those_that_do():
    with pytest.raises(bt.BotrailError, match=r"no column layer of 9 cases .* it can have .*8"):
        patterns.pallet((0.4, 0.3, 0.25), "EUR", per_layer=9)
