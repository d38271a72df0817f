"""Fences and light curtains."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from botrail_usd.api.scene.scene import Scene
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Vector
from botrail_usd.parts import colors
from botrail_usd.parts.assembly import ORIGIN, Assembly, assembling, in_mm

_POST = 0.06
_WIDEST_PANEL = 1.5
_FLOOR_GAP = 0.15
# Of a metre of fence, for each metre of its height.
_KILOGRAMS_A_SQUARE_METRE = 8.0
_DOOR_SPEED = 0.5
# A door's middle may be this far from the line of the fence, in m.
_ON_THE_FENCE = 0.05


def fence(
    scene: Scene,
    name: str,
    corners: Iterable[Vector],
    position: Vector = ORIGIN,
    yaw: float = 0.0,
    *,
    height: float = 2.0,
    door: Vector | None = None,
    door_width: float = 1.0,
) -> str:
    """Adds a fence of posts and mesh panels, which is bolted down.

    Its door is the axis `<name>/door`, with the stops `shut` and `open`. So `<name>/door/shut` is its interlock switch.

    Args:
        scene: The cell.
        name: The fence's name.
        corners: The points that it runs through, each (x, y) in m, in its own axes. To close it, repeat the first.
        position: Where its own origin is, (x, y, z) in m.
        yaw: How far it is turned about the upright, in radians.
        height: Its height in m.
        door: The middle of a sliding door, (x, y) on the fence; by default it has none. The door hangs on the right of
            the fence, which is outside if the corners run anticlockwise, and opens towards the longer stretch.
        door_width: The door's clear width in m.
    """
    with assembling(scene, "fence", name, position, yaw, has_devices=True) as made:
        listed = list(corners) if isinstance(corners, Iterable) else []
        points = [values.vector(f"{made.what}: each corner", corner, 2) for corner in listed]
        if len(points) < 2:
            raise BotrailError(f"{made.what}: corners must be a list of two or more (x, y)")
        height = made.length("height", height, 0.5)
        sides = list(pairwise(points))
        for number, side in enumerate(sides):
            made.long_length(f"side {number}", math.dist(*side), 0.2)
        if door is not None:
            middle = values.vector(f"{made.what}: door", door, 2)
            sides = _add_door(made, sides, middle, made.length("door_width", door_width, 0.3), height)
        posts: dict[tuple[float, ...], None] = {}
        for number, (start, end) in enumerate(sides):
            places = np.linspace(start, end, math.ceil(math.dist(start, end) / _WIDEST_PANEL - 1e-9) + 1)
            posts |= dict.fromkeys(map(tuple, places.round(9).tolist()))
            for panel, ends in enumerate(pairwise(places)):
                _add_panel(made, f"frame/panel_{number}_{panel}", *ends, height, colors.DARK)
        for number, (x, y) in enumerate(posts):
            made.box(f"frame/post_{number}", (_POST, _POST, height), (x, y, 0), colors.YELLOW)
        length = sum(math.dist(*side) for side in sides)
        mass = round(_KILOGRAMS_A_SQUARE_METRE * length * height, 1)
        description = f"Mesh fence, {length:.1f} m long, {in_mm(height)} high"
        scene.set_part(made.below("frame"), category="structure.fence", description=description, mass_kg=mass)
    return name


def light_curtain(
    scene: Scene,
    name: str,
    width: float = 1.5,
    position: Vector = ORIGIN,
    yaw: float = 0.0,
    *,
    height: float = 1.8,
    lowest: float = 0.3,
) -> str:
    """Adds a light curtain across its own X. The sensor `<name>/broken` is on while a part or a robot is in it.

    It does not see what cannot move, such as a conveyor that runs through it.

    Args:
        scene: The cell.
        name: The curtain's name.
        width: The clear width between its posts, in m.
        position: The point half way between its posts, on the floor, (x, y, z) in m.
        yaw: How far it is turned about the upright, in radians.
        height: The height of its top beam, in m.
        lowest: The height of its lowest beam, in m.
    """
    with assembling(scene, "light_curtain", name, position, yaw, has_devices=True) as made:
        width = made.length("width", width, 0.1)
        lowest = made.length("lowest", lowest, 0.03)
        height = made.length("height", height, lowest + 0.05)
        for side, sign in (("sender", -1), ("receiver", 1)):
            x = sign * (width / 2 + 0.025)
            made.box(f"posts/{side}_foot", (0.05, 0.2, 0.01), (x, 0, 0), colors.DARK)
            made.box(f"posts/{side}", (0.05, 0.05, height + 0.04), (x, 0, 0.01), colors.YELLOW)
        description = f"Pair of posts for a light curtain, {in_mm(height + 0.05)} high"
        scene.set_part(made.below("posts"), category="structure.post", description=description, mass_kg=12.0)
        centre, turn = made.pose((0, 0, (height + lowest) / 2))
        scene.add_zone_sensor(
            made.below("broken"), centre, (width, 0.01, height - lowest), turn, watch_robot=True, movable_only=True
        )
        description = f"Light curtain, {in_mm(width, height - lowest)}"
        scene.set_part(made.below("broken"), category="sensor.light_curtain", description=description)
    return name


def _add_panel(made: Assembly, name: str, start: Floats, end: Floats, height: float, rim: tuple[float, ...]) -> None:
    x, y = ((start + end) / 2).tolist()
    yaw = math.atan2(end[1] - start[1], end[0] - start[0])
    width = math.dist(start, end) - _POST
    made.box(f"{name}/mesh", (width, 0.01, height - _FLOOR_GAP - 0.06), (x, y, _FLOOR_GAP + 0.03), colors.MESH, yaw)
    for edge, z in (("bottom", _FLOOR_GAP), ("top", height - 0.03)):
        made.box(f"{name}/{edge}", (width, 0.025, 0.03), (x, y, z), rim, yaw)


def _add_door(
    made: Assembly, sides: list[tuple[Floats, Floats]], middle: Floats, width: float, height: float
) -> list[tuple[Floats, Floats]]:
    """Returns the stretches of fence that are left beside it."""
    half = (width + _POST) / 2
    for number, (start, end) in enumerate(sides):
        length = math.dist(start, end)
        along = (end - start) / length
        right = np.array([along[1], -along[0]])
        distance = float((middle - start) @ along)
        if abs((middle - start) @ right) > _ON_THE_FENCE or not 0 <= distance <= length:
            continue
        if not half + 2 * _POST <= distance <= length - half - 2 * _POST:
            raise BotrailError(
                f"{made.what}: the door is too near a corner; keep its middle {half + 2 * _POST:.2f} m away"
            )
        near, far = start + along * (distance - half), start + along * (distance + half)
        _add_panel(
            made, "leaf", near + right * 0.07 - along * _POST, far + right * 0.07 + along * _POST, height, colors.YELLOW
        )
        made.box(
            "leaf/handle", (0.03, 0.03, 0.25), (*(start + along * distance + right * 0.09), height / 2), colors.RED
        )
        description = f"Sliding door with interlock switch, {in_mm(width, height)}"
        mass = round(_KILOGRAMS_A_SQUARE_METRE * width * height, 1)
        made.scene.set_part(made.below("leaf"), category="axis.door", description=description, mass_kg=mass)
        opening = made.direction((*(along if distance < length / 2 else -along), 0))
        stops = {"shut": 0.0, "open": width + _POST}
        made.scene.add_linear_axis(
            made.below("door"), [made.below("leaf")], opening, _DOOR_SPEED, (0.0, stops["open"]), stops=stops
        )
        return [*sides[:number], (start, near), (far, end), *sides[number + 1 :]]
    raise BotrailError(
        f"{made.what}: the door, at {tuple(middle.tolist())}, is not on the fence; give a point between two corners"
    )
