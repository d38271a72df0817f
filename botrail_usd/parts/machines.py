"""A machine tool that a robot tends."""

from botrail_usd.api.scene.scene import Scene
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Vector
from botrail_usd.parts import colors
from botrail_usd.parts.assembly import ORIGIN, Assembly, assembling, in_mm

_WALL = 0.04
# From the front to the middle of the chuck, in m.
_CHUCK_DEPTH = 0.35
_CHUCK_HEIGHT = 0.1
_JAW = (0.025, 0.06, 0.015)
# The gap on each side of a part in the shut chuck, and how far the chuck opens, in m.
_PLAY = 0.002
_JAW_STROKE = 0.01
_JAW_SPEED = 0.02
_ENTRY_HEIGHT = 0.2


def machine(
    scene: Scene,
    name: str,
    size: Vector = (2.2, 1.6, 2.2),
    position: Vector = ORIGIN,
    yaw: float = 0.0,
    *,
    part_width: float = 0.06,
    door_width: float = 0.8,
    door_speed: float = 0.4,
    table_height: float = 0.85,
    mass: float = 3000.0,
) -> str:
    """Adds a machining centre that is bolted down. Its front is along its own X, and faces its own -Y.

    The axes `<name>/door` and `<name>/chuck` each have the stops `shut` and `open`, and start open. The frame
    `<name>/seat` is where a part stands in the chuck, and `<name>/entry` is outside the door, 0.2 m higher. The jaws
    close along X, to 2 mm from the part, and hold nothing. Machining is a step that waits.

    Args:
        scene: The cell.
        name: The machine's name.
        size: Its width, depth and height, (x, y, z) in m.
        position: The point on the floor below the middle of its door, (x, y, z) in m.
        yaw: How far it is turned about the upright, in radians.
        part_width: The width of the part between the jaws, in m.
        door_width: The door's clear width in m.
        door_speed: The door's speed in m/s.
        table_height: The height of the door's sill and of the table, in m. The chuck's seat is 0.1 m higher.
        mass: Its mass in kg.
    """
    with assembling(scene, "machine", name, position, yaw, has_devices=True) as made:
        sill = made.length("table_height", table_height, 0.2)
        width, depth, height = made.lengths("size", size, (0.8, 0.9, sill + 0.8))
        door_width = made.length("door_width", door_width, 0.2)
        if door_width > width / 2:
            raise BotrailError(
                f"{made.what}: the door takes more than half of the width; narrow it, or widen the machine"
            )
        lintel = height - 0.25
        _add_enclosure(made, (width, depth, height), door_width, sill, lintel)
        _add_door(made, door_width, door_speed, sill, lintel)
        _add_chuck(made, made.length("part_width", part_width, 0.005, 0.4), sill)
        description = f"Machining centre, {in_mm(width, depth, height)}"
        scene.set_part(made.below("body"), category="machine", description=description, mass_kg=mass)
        made.frame("seat", (0, _CHUCK_DEPTH, sill + _CHUCK_HEIGHT))
        made.frame("entry", (0, -0.25, sill + _CHUCK_HEIGHT + _ENTRY_HEIGHT))
    return name


def _add_enclosure(
    made: Assembly, size: tuple[float, float, float], door_width: float, sill: float, lintel: float
) -> None:
    width, depth, height = size
    made.box("body/base", (width, depth, sill), (0, depth / 2, 0), colors.STEEL)
    made.box("body/roof", (width, depth, height - lintel), (0, depth / 2, lintel), colors.WHITE)
    made.box("body/back", (width, _WALL, lintel - sill), (0, depth - _WALL / 2, sill), colors.WHITE)
    beside = (width - door_width) / 2
    for side, sign in (("left", -1), ("right", 1)):
        made.box(
            f"body/{side}",
            (_WALL, depth - 2 * _WALL, lintel - sill),
            (sign * (width - _WALL) / 2, depth / 2, sill),
            colors.WHITE,
        )
        made.box(
            f"body/front_{side}",
            (beside, _WALL, lintel - sill),
            (sign * (width - beside) / 2, _WALL / 2, sill),
            colors.WHITE,
        )
    made.box("body/stripe", (width, 0.005, 0.08), (0, -0.0025, lintel + 0.1), colors.TEAL)
    panel = (width - beside) / 2
    made.box("body/panel", (0.6 * beside, 0.05, 0.45), (panel, -0.025, sill + 0.3), colors.DARK)
    made.box("body/screen", (0.48 * beside, 0.004, 0.22), (panel, -0.052, sill + 0.49), colors.TEAL)
    # The spindle stands back, out of the robot's way.
    made.box("body/column", (0.35, 0.25, lintel - sill), (0, depth - _WALL - 0.125, sill), colors.STEEL)
    made.cylinder("body/spindle", 0.06, (0, depth - 0.38, lintel - 0.3), (0, depth - 0.38, lintel), colors.ALUMINIUM)


def _add_door(made: Assembly, width: float, speed: float, sill: float, lintel: float) -> None:
    """It slides to the left, in front of the wall."""
    x = -width
    y = -0.03
    made.box("leaf/window", (width - 0.1, 0.01, lintel - sill - 0.3), (x, y, sill + 0.2), colors.GLASS)
    made.box("leaf/bottom", (width - 0.1, 0.03, 0.2), (x, y, sill), colors.TEAL)
    made.box("leaf/top", (width - 0.1, 0.03, 0.1), (x, y, lintel - 0.1), colors.TEAL)
    for side, sign in (("left", -1), ("right", 1)):
        made.box(f"leaf/{side}", (0.05, 0.03, lintel - sill), (x + sign * (width - 0.05) / 2, y, sill), colors.TEAL)
    description = f"Automatic door of the machine, {in_mm(width, lintel - sill)}"
    made.scene.set_part(made.below("leaf"), category="axis.door", description=description, mass_kg=20.0)
    stops = {"shut": 0.0, "open": width}
    made.scene.add_linear_axis(
        made.below("door"), [made.below("leaf")], made.direction((-1, 0, 0)), speed, (0.0, width), width, stops
    )


def _add_chuck(made: Assembly, part_width: float, sill: float) -> None:
    seat = sill + _CHUCK_HEIGHT
    shut = part_width / 2 + _PLAY + _JAW[0] / 2
    made.cylinder(
        "body/chuck", shut + _JAW[0] + _JAW_STROKE, (0, _CHUCK_DEPTH, sill), (0, _CHUCK_DEPTH, seat), colors.DARK
    )
    made.box("body/fixed_jaw", _JAW, (-shut, _CHUCK_DEPTH, seat), colors.ORANGE)
    made.box("jaw", _JAW, (shut + _JAW_STROKE, _CHUCK_DEPTH, seat), colors.ORANGE)
    description = f"Power chuck of the machine, for parts of {in_mm(part_width)}"
    made.scene.set_part(made.below("jaw"), category="axis.chuck", description=description)
    stops = {"shut": 0.0, "open": _JAW_STROKE}
    opening = made.direction((1, 0, 0))
    made.scene.add_linear_axis(
        made.below("chuck"), [made.below("jaw")], opening, _JAW_SPEED, (0.0, _JAW_STROKE), _JAW_STROKE, stops
    )
