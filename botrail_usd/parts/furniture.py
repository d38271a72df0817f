"""Tables, pedestals and racks."""

from itertools import product

from botrail_usd.api.scene.scene import Scene
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Vector
from botrail_usd.parts import colors
from botrail_usd.parts.assembly import ORIGIN, assembling, in_mm

_CORNERS = list(product((-1, 1), repeat=2))
_LEAST_SHELF_PITCH = 0.1


def table(
    scene: Scene,
    name: str,
    size: Vector = (1.2, 0.8, 0.8),
    position: Vector = ORIGIN,
    yaw: float = 0.0,
    *,
    mass: float = 40.0,
) -> str:
    """Adds a table that is bolted down, with the frame `<name>/top` at the middle of its surface.

    Args:
        scene: The cell.
        name: The table's name.
        size: Its length, width and height, (x, y, z) in m.
        position: The middle of its footprint, (x, y, z) in m.
        yaw: How far it is turned about the upright, in radians.
        mass: Its mass in kg.
    """
    with assembling(scene, "table", name, position, yaw) as made:
        length, width, height = made.lengths("size", size, (0.2, 0.2, 0.15))
        made.box("plate", (length, width, 0.03), (0, 0, height - 0.03), colors.ALUMINIUM)
        made.box("apron", (length - 0.04, width - 0.04, 0.06), (0, 0, height - 0.09), colors.BLUE)
        for number, (x, y) in enumerate(_CORNERS):
            foot = (x * (length / 2 - 0.045), y * (width / 2 - 0.045), 0)
            made.box(f"leg_{number}", (0.05, 0.05, height - 0.09), foot, colors.BLUE)
        made.frame("top", (0, 0, height))
        scene.set_part(
            name, category="structure.table", description=f"Table, {in_mm(length, width, height)}", mass_kg=mass
        )
    return name


def pedestal(
    scene: Scene,
    name: str,
    height: float = 0.5,
    position: Vector = ORIGIN,
    yaw: float = 0.0,
    *,
    width: float = 0.6,
    mass: float = 150.0,
) -> str:
    """Adds a robot's pedestal that is bolted down, with the frame `<name>/top` for the robot's base.

    Args:
        scene: The cell.
        name: The pedestal's name.
        height: Its height in m.
        position: The middle of its footprint, (x, y, z) in m.
        yaw: How far it is turned about the upright, in radians.
        width: The side of its square top, in m.
        mass: Its mass in kg.
    """
    with assembling(scene, "pedestal", name, position, yaw) as made:
        height = made.length("height", height, 0.1)
        width = made.length("width", width, 0.1)
        made.box("foot", (1.2 * width, 1.2 * width, 0.03), ORIGIN, colors.STEEL)
        made.cylinder("column", 0.38 * width, (0, 0, 0.03), (0, 0, height - 0.03), colors.STEEL)
        made.box("plate", (width, width, 0.03), (0, 0, height - 0.03), colors.STEEL)
        made.frame("top", (0, 0, height))
        description = f"Robot pedestal, {in_mm(width, width, height)}"
        scene.set_part(name, category="structure.pedestal", description=description, mass_kg=mass)
    return name


def rack(
    scene: Scene,
    name: str,
    size: Vector = (1.8, 0.6, 2.0),
    position: Vector = ORIGIN,
    yaw: float = 0.0,
    *,
    shelves: int = 4,
    mass: float = 80.0,
) -> str:
    """Adds a rack that is bolted down, with the frames `<name>/shelf_0` and so on at the middle of each shelf.

    Args:
        scene: The cell.
        name: The rack's name.
        size: Its length, depth and height, (x, y, z) in m.
        position: The middle of its footprint, (x, y, z) in m.
        yaw: How far it is turned about the upright, in radians.
        shelves: How many shelves it has. The lowest is 0.15 m up, and each has the same room above it.
        mass: Its mass in kg.
    """
    with assembling(scene, "rack", name, position, yaw) as made:
        length, depth, height = made.lengths("size", size, (0.3, 0.2, 0.3))
        pitch = (height - 0.15) / values.whole(f"{made.what}: shelves", shelves, 1)
        if pitch < _LEAST_SHELF_PITCH:
            raise BotrailError(f"{made.what}: {shelves} shelves leave no room in {height:g} m; give fewer")
        for number, (x, y) in enumerate(_CORNERS):
            made.box(
                f"upright_{number}",
                (0.05, 0.05, height),
                (x * (length / 2 - 0.025), y * (depth / 2 - 0.025), 0),
                colors.BLUE,
            )
        for level in range(shelves):
            top = 0.15 + level * pitch
            made.box(f"deck_{level}", (length - 0.1, depth - 0.06, 0.02), (0, 0, top - 0.02), colors.ALUMINIUM)
            for side, y in (("front", -1), ("back", 1)):
                made.box(
                    f"beam_{level}_{side}",
                    (length - 0.1, 0.03, 0.06),
                    (0, y * (depth / 2 - 0.015), top - 0.06),
                    colors.ORANGE,
                )
            made.frame(f"shelf_{level}", (0, 0, top))
        scene.set_part(
            name, category="rack", description=f"Rack, {in_mm(length, depth, height)}, {shelves} shelves", mass_kg=mass
        )
    return name
