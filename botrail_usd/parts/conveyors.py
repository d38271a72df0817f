"""Conveyors, and a feeder of cases."""

import math

import numpy as np

from botrail_usd.api.scene.scene import Scene
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, TooLarge, unknown_name
from botrail_usd.geometry.transforms import Vector, rotate
from botrail_usd.parts import colors
from botrail_usd.parts.assembly import ORIGIN, Assembly, assembling, in_mm

_KINDS = ("belt", "roller")
_KILOGRAMS_A_METRE = 35.0
_ROLLER_RADIUS = 0.025
_ROLLER_PITCH = 0.075
_RAIL = 0.03
_GUIDE_HEIGHT = 0.06
_EYE_HEIGHT = 0.015
# The beam is this far before the end, in m.
_EYE_GAP = 0.015
_MOST_CASES = 10_000


def conveyor(
    scene: Scene,
    name: str,
    size: Vector = (2.0, 0.4, 0.75),
    position: Vector = ORIGIN,
    yaw: float = 0.0,
    *,
    kind: str = "belt",
    speed: float = 0.3,
    running: bool = True,
    acceleration: float | None = None,
    guides: bool = True,
    end_stop: bool = False,
    eye: bool = True,
    load_height: float = 0.6,
    mass: float | None = None,
) -> str:
    """Adds a conveyor that runs along its own X. Its device is `<name>/belt`, and its photo-eye is `<name>/eye`.

    The frames `<name>/start` and `<name>/end` are on its surface, in the middle of each end.

    Args:
        scene: The cell.
        name: The conveyor's name.
        size: Its length, its width between the guides, and the height of its surface, (x, y, z) in m.
        position: The point below the middle of its start, (x, y, z) in m.
        yaw: How far it is turned about the upright, in radians.
        kind: `"belt"` or `"roller"`. They differ only in their looks.
        speed: Its speed in m/s.
        running: Whether it runs when the bake starts.
        acceleration: How hard it speeds up and brakes, in m/s². By default it starts and stops at once.
        guides: Whether it has a rail along each side, which keeps a queue straight.
        end_stop: Whether a stop closes its end. The parts then queue there, while it runs on below them.
        eye: Whether it has a photo-eye, 15 mm above the surface and 15 mm before the end.
        load_height: The height of the tallest part or stack that it is to carry, in m. Without physics, what has its
            middle above that is left behind.
        mass: Its mass in kg; by default 35 kg a metre.
    """
    with assembling(scene, "conveyor", name, position, yaw, has_devices=True) as made:
        if kind not in _KINDS:
            raise unknown_name("kind of conveyor", kind, _KINDS, made.what)
        given = values.vector(f"{made.what}: size", size)
        length = made.long_length("the length", given[0], 0.3)
        width = made.length("the width", given[1], 0.05)
        height = made.length("the height", given[2], 0.15)
        _add_frame(made, kind, length, width, height)
        if values.flag(f"{made.what}: guides", guides):
            _add_guides(made, length, width, height)
        if values.flag(f"{made.what}: end_stop", end_stop):
            made.box("frame/end_stop", (0.02, width + 2 * _RAIL, 0.16), (length + 0.01, 0, height - 0.1), colors.YELLOW)
        description = f"{kind.capitalize()} conveyor, {in_mm(length, width, height)}"
        description += ", with guides" * guides + ", with end stop" * end_stop
        mass = round(_KILOGRAMS_A_METRE * length, 3) if mass is None else mass
        scene.set_part(made.below("frame"), category="conveyor", description=description, mass_kg=mass)
        zone_height = made.length("load_height", load_height)
        centre, turn = made.pose((length / 2, 0, height + zone_height / 2))
        velocity = made.direction((values.positive(f"{made.what}: speed", speed), 0, 0))
        zone = (length, width, zone_height)
        scene.add_conveyor(
            made.below("belt"), centre, zone, velocity, turn, running, acceleration=acceleration, accumulate=end_stop
        )
        if values.flag(f"{made.what}: eye", eye):
            _add_eye(made, length - _EYE_GAP, width, height)
        made.frame("start", (0, 0, height))
        made.frame("end", (length, 0, height))
    return name


def case_feeder(
    scene: Scene,
    name: str,
    size: Vector,
    mass: float,
    count: int,
    on: str,
    *,
    interval: float = 0.0,
    running: bool | None = None,
) -> str:
    """Adds cases, `<name>/case_0` and so on, and the source `<name>/source`, which feeds them where there is room.

    Args:
        scene: The cell.
        name: The name of the feeder with its cases.
        size: A case's length, width and height, (x, y, z) in m. Its length is along the frame's X.
        mass: A case's mass in kg.
        count: How many cases there are.
        on: A level frame, such as a conveyor's `<name>/start`. A case is fed with the middle of its rear bottom edge
            10 mm past where that is now.
        interval: The seconds between two cases. With 0, each `seq.start` feeds one.
        running: Whether it runs when the bake starts; by default it does if it has an interval.
    """
    origin, turn = scene.frame(on)
    x, y, z = rotate(np.array([*origin, *turn]), (1.0, 0.0, 0.0)).tolist()
    with assembling(scene, "case_feeder", name, origin, math.atan2(y, x), has_devices=True) as made:
        if abs(z) > 1e-6:
            raise BotrailError(f"{made.what}: the frame {on!r} is not level; use add_source")
        if values.whole(f"{made.what}: count", count, 1) > _MOST_CASES:
            raise TooLarge(f"{made.what}: it has {_MOST_CASES:,} cases at most; a sink returns them to be fed again")
        sides = made.lengths("size", size, (0.005,) * 3)
        fed = np.array([sides[0] / 2 + 0.01, 0.0, sides[2] / 2])
        # They wait out of sight, all in one place below the floor.
        park = fed - (0.0, 0.0, origin[2] + sides[2] + 0.1)
        pool = [made.below(f"case_{number}") for number in range(count)]
        for number, member in enumerate(pool):
            made.box(f"case_{number}", sides, park - (0, 0, sides[2] / 2), colors.CARDBOARD)
            scene.set_part(member, category="case", description=f"Case, {in_mm(*sides)}", mass_kg=mass)
        runs = bool(interval) if running is None else running
        scene.add_source(
            made.below("source"), pool, made.point(park), made.point(fed), None, interval, runs, wait_for_room=True
        )
    return name


def _add_frame(made: Assembly, kind: str, length: float, width: float, height: float) -> None:
    if kind == "belt":
        made.box("frame/bed", (length, width, 0.07), (length / 2, 0, height - 0.07), colors.DARK)
    else:
        _add_rollers(made, length, width, height)
    legs = np.linspace(0.12, length - 0.12, math.ceil(length / 1.5) + 1).tolist()
    for side, sign in (("left", 1), ("right", -1)):
        y = sign * (width + _RAIL) / 2
        made.box(f"frame/rail_{side}", (length, _RAIL, 0.095), (length / 2, y, height - 0.1), colors.BLUE)
        for number, x in enumerate(legs):
            made.box(f"frame/leg_{side}_{number}", (0.05, _RAIL, height - 0.1), (x, y, 0), colors.ALUMINIUM)
    for number, x in enumerate(legs):
        made.box(f"frame/brace_{number}", (0.04, width, 0.03), (x, 0, (height - 0.13) / 3), colors.ALUMINIUM)


def _add_rollers(made: Assembly, length: float, width: float, height: float) -> None:
    """The rollers are only seen, and the parts slide on an unseen bed. A queue is then the same on both kinds."""
    made.box("frame/bed", (length, width, 0.05), (length / 2, 0, height - 0.05), (*colors.DARK, 0.0))
    z = height - _ROLLER_RADIUS
    places = np.linspace(_ROLLER_RADIUS, length - _ROLLER_RADIUS, round(length / _ROLLER_PITCH))
    for number, x in enumerate(places.tolist()):
        made.cylinder(
            f"frame/rollers/roller_{number}", _ROLLER_RADIUS, (x, -width / 2, z), (x, width / 2, z), colors.ALUMINIUM
        )
    made.scene.set_obstacle_enabled(made.below("frame/rollers"), False)


def _add_guides(made: Assembly, length: float, width: float, height: float) -> None:
    """The photo-eye looks below them."""
    posts = np.linspace(0.1, length - 0.1, math.ceil(length) + 1).tolist()
    for side, sign in (("left", 1), ("right", -1)):
        foot = (length / 2, sign * (width + 0.01) / 2, height + _GUIDE_HEIGHT / 2)
        made.box(f"frame/guide_{side}", (length, 0.01, _GUIDE_HEIGHT / 2), foot, colors.WHITE)
        for number, x in enumerate(posts):
            foot = (x, sign * (width / 2 + 0.02), height - 0.005)
            made.box(f"frame/guide_post_{side}_{number}", (0.02, 0.02, _GUIDE_HEIGHT), foot, colors.STEEL)


def _add_eye(made: Assembly, x: float, width: float, height: float) -> None:
    for side, sign in (("sender", 1), ("reflector", -1)):
        made.box(f"frame/{side}", (0.02, 0.015, 0.033), (x, sign * (width / 2 + 0.02), height - 0.005), colors.RED)
    ends = [made.point((x, sign * width / 2, height + _EYE_HEIGHT)) for sign in (1, -1)]
    made.scene.add_beam_sensor(made.below("eye"), ends[0], ends[1])
    made.scene.set_part(made.below("eye"), category="sensor.beam", description=f"Photo-eye, across {in_mm(width)}")
