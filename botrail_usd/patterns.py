"""Lists of places for `scene.add_pattern`. Each place is the middle of a part's bottom face."""

import math
from collections.abc import Iterable
from itertools import product

import numpy as np

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, TooLarge, look_up
from botrail_usd.geometry.transforms import (
    IDENTITY,
    Pose,
    Vector,
    about_axis,
    compose,
    invert,
    make_pose,
    transform_points,
)
from botrail_usd.limits import MAX_PLACES
from botrail_usd.parts.assembly import in_mm
from botrail_usd.parts.layers import STYLES, Packer
from botrail_usd.parts.loads import PALLET_SIZES
from botrail_usd.parts.stacking import best_stack

__all__ = ["grid", "pallet"]

_MOST_IN_A_LAYER = 400


def grid(counts: Iterable[int], pitch: Vector, on: tuple[Vector, Vector] | None = None) -> list[PosePair]:
    """Returns the places of a grid, along X first, then Y, and then upwards.

    Args:
        counts: How many places there are along X and Y, and optionally how many layers.
        pitch: From one place to the next along each of those axes, in m.
        on: The pose of the middle of the lowest layer, as `scene.frame` gives it; by default the world's origin.
    """
    listed = [values.whole("grid: each count", count, 1) for count in (counts if isinstance(counts, Iterable) else ())]
    if len(listed) not in (2, 3):
        raise BotrailError(f"grid: counts must be two or three whole numbers, not {counts!r}")
    if math.prod(listed) > MAX_PLACES:
        raise TooLarge(f"grid: a pattern has at most {MAX_PLACES:,} places")
    step = np.append(values.vector("grid: pitch", pitch, len(listed)), 0.0)[:3]
    if any(count > 1 and not each for count, each in zip(listed, step.tolist(), strict=False)):
        raise BotrailError(f"grid: pitch is {pitch!r}, so some places would be the same; give each axis its pitch")
    columns, rows, layers = (*listed, 1)[:3]
    base = _base("grid", on)
    places = (
        (x - (columns - 1) / 2, y - (rows - 1) / 2, z)
        for z, y, x in product(range(layers), range(rows), range(columns))
    )
    return [as_pair(compose(base, make_pose(step * place))) for place in places]


def pallet(
    case_size: Vector,
    pallet_size: str | Vector = "EUR",
    layers: int = 1,
    style: str = "column",
    on: tuple[Vector, Vector] | None = None,
    *,
    per_layer: int | None = None,
    gap: float = 0.0,
    overhang: float = 0.0,
    robot_at: Vector = (0.0, 0.0, 0.0),
) -> list[PosePair]:
    """Returns the places of the cases on a pallet. A case's length is along its place's X.

    The order is layer by layer, and in each from the far side towards the robot. So a case that comes down from above
    meets no other, and the arm reaches over none that is higher.

    Args:
        case_size: A case's length, width and height, (x, y, z) in m.
        pallet_size: `"EUR"`, `"GMA"`, or the deck's length and width, (x, y) in m.
        layers: How many layers there are.
        style: `"column"` has like layers of cases that all stand alike. `"interlocked"` has a block of turned cases
            beside one of straight ones, and `"pinwheel"` has four blocks around the middle. With either, every second
            layer is mirrored, so that it bridges the joints below.
        on: The pose of the middle of the deck, such as `scene.frame("pallet/top")`; by default the world's origin.
        per_layer: How many cases a layer has; by default as many as fit in that style, and stand.
        gap: The space between two cases, in m.
        overhang: How far the cases may stand out over each edge of the deck, in m.
        robot_at: Where the robot stands, (x, y, z) in m, in the world.
    """
    length, width, height = values.size("pallet: case_size", case_size).tolist()
    deck = _deck(pallet_size)
    gap = values.not_negative("pallet: gap", gap)
    room = [side + 2 * values.not_negative("pallet: overhang", overhang) + gap for side in deck]
    most = math.prod(room) / ((length + gap) * (width + gap))
    if most > _MOST_IN_A_LAYER or most * values.whole("pallet: layers", layers, 1) > MAX_PLACES:
        raise TooLarge(
            f"pallet: a layer has at most {_MOST_IN_A_LAYER} cases, and a pattern {MAX_PLACES:,}; give sizes in metres"
        )
    pitch = (length + gap, width + gap)
    packer = Packer(pitch, (room[0], room[1]))
    layouts = list(look_up(STYLES, "style", style, "pallet")(packer))
    counts = sorted({layout.cases for layout in layouts})
    wanted = max(counts, default=1) if per_layer is None else values.whole("pallet: per_layer", per_layer, 1)
    if wanted not in counts:
        fitting = f"it can have {', '.join(map(str, counts[-8:]))}" if counts else "try another style, or an overhang"
        raise BotrailError(
            f"pallet: no {style} layer of {wanted} cases of {in_mm(length, width)} fits on {in_mm(*deck)}; {fitting}"
        )
    if style != "column" and layers > 1 and length == width:
        raise BotrailError(f"pallet: square cases cannot be {style}, as every layer has the same joints; use 'column'")
    if style == "column" or layers == 1:
        smallest = min((each for each in layouts if each.cases == wanted), key=lambda each: round(each.area, 9))
        lower = upper = packer.spots(smallest)
    else:
        tried = counts[::-1] if per_layer is None else [wanted]
        stacks = (best_stack(packer, (each for each in layouts if each.cases == count), pitch) for count in tried)
        if not (stack := next(filter(None, stacks), None)):
            raise BotrailError(
                f"pallet: in every {style} stack of {per_layer or 'these'} cases, one would tip off the layer below, "
                "or none bridges a joint; give another per_layer or style"
            )
        lower, upper = stack.lower, stack.upper
    base = _base("pallet", on)
    robot = transform_points(invert(base), values.vector("pallet: robot_at", robot_at))[:2]
    places = []
    for layer in range(layers):
        own = upper if layer % 2 else lower
        for x, y, is_turned in sorted(own, key=lambda spot: -round(math.dist(spot[:2], robot), 9)):
            turn = about_axis((0.0, 0.0, 1.0), math.pi / 2 if is_turned else 0.0)[3:]
            places.append(as_pair(compose(base, make_pose((x, y, layer * height), turn))))
    return places


def _deck(size: str | Vector) -> tuple[float, float]:
    if isinstance(size, str):
        return look_up(PALLET_SIZES, "kind of pallet", size, "pallet")[:2]
    length, width = (
        values.positive("pallet: each side of pallet_size", side)
        for side in values.vector("pallet: pallet_size", size, 2)
    )
    return length, width


def _base(what: str, on: tuple[Vector, Vector] | None) -> Pose:
    if on is None:
        return IDENTITY
    if not (isinstance(on, tuple | list) and len(on) == 2):
        raise BotrailError(f'{what}: on must be (position, quaternion), such as scene.frame("table/top"), not {on!r}')
    return values.pose(f"{what}: on", *on)
