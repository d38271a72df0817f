"""What is carried about: cases, pallets, and trays of blanks. They are all loose."""

from itertools import product

import numpy as np

from botrail_usd.api.scene.scene import Scene
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, TooLarge, look_up
from botrail_usd.geometry.transforms import Vector
from botrail_usd.parts import colors
from botrail_usd.parts.assembly import ORIGIN, Assembly, assembling, in_mm

# The length, the width and the height, in m.
PALLET_SIZES = {"EUR": (1.2, 0.8, 0.144), "GMA": (1.219, 1.016, 0.121)}
_PALLET_MASSES = {"EUR": 25.0, "GMA": 20.0}
_MOST_POCKETS = 2_500
_TRAY_FLOOR = 0.01
_STEEL_DENSITY = 7850.0


def case(scene: Scene, name: str, size: Vector, mass: float, position: Vector = ORIGIN, yaw: float = 0.0) -> str:
    """Adds a cardboard case. Its own origin is at its centre.

    Args:
        scene: The cell.
        name: The case's name.
        size: Its length, width and height, (x, y, z) in m.
        mass: Its mass in kg.
        position: The middle of its bottom face, (x, y, z) in m.
        yaw: How far it is turned about the upright, in radians.
    """
    height = values.size(f"case {name!r}: size", size)[2]
    centre = values.vector(f"case {name!r}: position", position) + np.array([0.0, 0.0, height / 2])
    with assembling(scene, "case", name, centre, yaw) as made:
        sides = made.lengths("size", size, (0.005,) * 3)
        made.box("box", sides, (0, 0, -height / 2), colors.CARDBOARD)
        scene.set_part(name, category="case", description=f"Case, {in_mm(*sides)}", mass_kg=mass)
    return name


def pallet(
    scene: Scene,
    name: str,
    kind: str = "EUR",
    position: Vector = ORIGIN,
    yaw: float = 0.0,
    *,
    mass: float | None = None,
) -> str:
    """Adds a wooden pallet, with the frame `<name>/top` at the middle of its deck. Its length is along its X.

    Args:
        scene: The cell.
        name: The pallet's name.
        kind: `"EUR"`, of 1200 x 800 x 144 mm on blocks, or `"GMA"`, of 1219 x 1016 x 121 mm on stringers.
        position: The middle of its footprint, (x, y, z) in m.
        yaw: How far it is turned about the upright, in radians.
        mass: Its mass in kg; by default 25 for EUR, and 20 for GMA.
    """
    with assembling(scene, "pallet", name, position, yaw) as made:
        size = look_up(PALLET_SIZES, "kind of pallet", kind, made.what)
        (_add_block_pallet if kind == "EUR" else _add_stringer_pallet)(made)
        made.frame("top", (0, 0, size[2]))
        mass = _PALLET_MASSES[kind] if mass is None else mass
        scene.set_part(name, category="pallet", description=f"{kind} pallet, {in_mm(*size)}", mass_kg=mass)
    return name


def tray(
    scene: Scene,
    name: str,
    pockets: tuple[int, int],
    part_size: Vector,
    position: Vector = ORIGIN,
    yaw: float = 0.0,
    *,
    pitch: Vector | None = None,
    filled: bool = False,
    part_mass: float | None = None,
    clearance: float = 0.003,
    mass: float = 3.0,
) -> str:
    """Adds a tray with pockets. The pattern `<name>/pockets` has the middle of each pocket's floor, and rides the tray.

    The places run along X first. The tray itself is `<name>/tray`.

    Args:
        scene: The cell.
        name: The name of the tray with its parts.
        pockets: How many there are along X and along Y.
        part_size: The size of the part in each, (x, y, z) in m. A pocket is a quarter as deep as that is high.
        position: The middle of its footprint, (x, y, z) in m.
        yaw: How far it is turned about the upright, in radians.
        pitch: From one pocket to the next, (x, y) in m; by default 50 mm more than a part, as room for fingers.
        filled: Whether each pocket has a blank, named `<name>/blank_0` and so on.
        part_mass: The mass of a blank in kg; by default that of solid steel.
        clearance: The gap on each side of a part, in m.
        mass: The empty tray's mass in kg.
    """
    with assembling(scene, "tray", name, position, yaw, has_devices=True) as made:
        values.vector(f"{made.what}: pockets", pockets, 2)
        counts = np.array([values.whole(f"{made.what}: each count of pockets", count, 1) for count in pockets])
        if counts.prod() > _MOST_POCKETS:
            raise TooLarge(f"{made.what}: a tray has at most {_MOST_POCKETS:,} pockets")
        part = np.array(made.lengths("part_size", part_size, (0.002,) * 3))
        pocket = part[:2] + 2 * values.not_negative(f"{made.what}: clearance", clearance)
        step = part[:2] + 0.05 if pitch is None else np.array(made.lengths("pitch", pitch, (0.0, 0.0)))
        if (step - pocket < 0.001).any():
            raise BotrailError(
                f"{made.what}: pockets of {in_mm(*pocket)} leave no wall between them; give a larger pitch"
            )
        outside = counts * step + step - pocket
        _add_tray(made, counts, step, outside, float(part[2]) / 4)
        description = f"Tray, {in_mm(*outside)}, {counts.prod()} pockets"
        scene.set_part(made.below("tray"), category="tray", description=description, mass_kg=mass)
        cells = product(range(counts[1]), range(counts[0]))
        places = [(*((x, y) - (counts - 1) / 2) * step, _TRAY_FLOOR) for y, x in cells]
        scene.add_pattern(made.below("pockets"), map(made.pose, places), rides=made.below("tray"))
        part_mass = round(_STEEL_DENSITY * float(part.prod()), 6) if part_mass is None else part_mass
        for number, place in enumerate(places if values.flag(f"{made.what}: filled", filled) else ()):
            made.box(f"blank_{number}", part, place, colors.ALUMINIUM)
            scene.set_part(
                made.below(f"blank_{number}"),
                category="workpiece",
                description=f"Blank, {in_mm(*part)}",
                mass_kg=part_mass,
            )
    return name


def _add_tray(made: Assembly, counts: Vector, step: Vector, outside: Vector, depth: float) -> None:
    made.box("tray/floor", (*outside, _TRAY_FLOOR), ORIGIN, colors.BLUE)
    for axis, letter in enumerate("xy"):
        size = [*outside, depth]
        size[axis] = outside[axis] - counts[axis] * step[axis]
        for number in range(int(counts[axis]) + 1):
            foot = [0.0, 0.0, _TRAY_FLOOR]
            foot[axis] = (number - counts[axis] / 2) * step[axis]
            made.box(f"tray/wall_{letter}{number}", size, foot, colors.BLUE)


def _add_block_pallet(made: Assembly) -> None:
    rows = ((-0.35, 0.1), (0.0, 0.145), (0.35, 0.1))
    for row, (y, width) in enumerate(rows):
        made.box(f"runner_{row}", (1.2, width, 0.022), (0, y, 0), colors.WOOD)
    for column, x in enumerate((-0.5275, 0.0, 0.5275)):
        for row, (y, width) in enumerate(rows):
            made.box(f"block_{column}_{row}", (0.145, width, 0.078), (x, y, 0.022), colors.WOOD)
        made.box(f"bearer_{column}", (0.145, 0.8, 0.022), (x, 0, 0.1), colors.WOOD)
    for number in range(5):
        made.box(
            f"board_{number}",
            (1.2, 0.1 if number % 2 else 0.145, 0.022),
            (0, (number - 2) * 0.16375, 0.122),
            colors.WOOD,
        )


def _add_stringer_pallet(made: Assembly) -> None:
    length, width, height = PALLET_SIZES["GMA"]
    board = 0.016
    lead = (length - 0.14) / 2
    for number, y in enumerate((-1, 0, 1)):
        made.box(
            f"stringer_{number}", (length, 0.035, height - 2 * board), (0, y * (width - 0.035) / 2, board), colors.WOOD
        )
    for kind, z, inner in (("runner", 0.0, (-0.15, 0, 0.15)), ("board", height - board, (-0.34, -0.17, 0, 0.17, 0.34))):
        for number, x in enumerate((-lead, *inner, lead)):
            made.box(f"{kind}_{number}", (0.089 if x in inner else 0.14, width, board), (x, 0, z), colors.WOOD)
